#include <ferry/ferry.h>

int main() {
  const int rows[] = {1, 2, 3, 4, 5, 6};
  int columns[6] = {};
  ferry::Engine engine;
  const auto from = ferry::view(rows, ferry::row_major(2, 3));
  const auto to = ferry::view(columns, ferry::column_major(2, 3));
  return engine.copy({.from = from, .to = to}).wait().ok() && columns[1] == 4 ? 0 : 1;
}
