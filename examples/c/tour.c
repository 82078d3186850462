// Ferry from C: a transpose, then a gather that waits for it and tells a callback.

#include <stdio.h>
#include <stdlib.h>

#include "ferry/c/ferry.h"

static void check(FerryCode code, const FerryStatus* status) {
  if (code == FERRY_OK) return;
  fprintf(stderr, "ferry: %s\n", status->message);
  exit(EXIT_FAILURE);
}

static void on_done(void* context, const FerryStatus* outcome) {
  printf("%s %s\n", (const char*)context, outcome->code == FERRY_OK ? "is done" : "failed");
}

int main(void) {
  const float rows[2][3] = {{1, 2, 3}, {4, 5, 6}};
  float columns[3][2];
  float samples[2];

  FerryStatus status;
  FerryEngine* engine;
  check(ferry_engine_create(NULL, &engine, &status), &status);

  const FerryBox bounds = {.rank = 2, .extents = (int64_t[]){2, 3}};
  const FerryArray source = {.base = {.address = rows, .scalar = FERRY_FLOAT32},
                             .bounds = bounds,
                             .order = FERRY_ROW_MAJOR};
  const FerryArray target = {.base = {.address = columns, .scalar = FERRY_FLOAT32},
                             .bounds = bounds,
                             .order = FERRY_COLUMN_MAJOR};
  const FerryTransfer transpose = {.from.array = &source, .to.array = &target};
  FerryEvent* transposed;
  check(ferry_submit(engine, &transpose, &transposed, &status), &status);

  const int32_t points[2][2] = {{1, 2}, {0, 1}};
  FerryView *matrix, *indices, *picked;
  check(ferry_view_of_array(&target, &matrix, &status), &status);
  check(ferry_index_list(points, 2, sizeof points[0], FERRY_INT32, &indices, &status), &status);
  check(ferry_view_at(matrix, indices, &picked, &status), &status);

  const FerryArray list = {.base = {.address = samples, .scalar = FERRY_FLOAT32},
                           .bounds = {.rank = 1, .extents = (int64_t[]){2}}};
  const FerryTransfer gather = {
      .from.view = picked, .to.array = &list, .after = &transposed, .after_count = 1};
  FerryEvent* gathered;
  check(ferry_submit(engine, &gather, &gathered, &status), &status);
  check(ferry_event_then(gathered, on_done, "the gather", &status), &status);
  check(ferry_event_wait(gathered, &status), &status);

  ferry_event_release(gathered);
  ferry_event_release(transposed);
  ferry_view_release(picked);
  ferry_view_release(indices);
  ferry_view_release(matrix);
  ferry_engine_release(engine);
  return columns[2][0] == 3 && samples[0] == 6 && samples[1] == 2 ? EXIT_SUCCESS : EXIT_FAILURE;
}
