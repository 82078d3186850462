#include "runtime/planner/checks.h"

#include <algorithm>

#include "ferry/limits.h"
#include "runtime/model/arithmetic.h"
#include "runtime/model/refusal.h"

namespace ferry::runtime {
namespace {

Wide bytes_a_point(std::span<const FieldRun> runs) {
  Wide bytes = 0;
  for (const FieldRun& run : runs) bytes += Wide{run.count} * run.size;
  return bytes;
}

std::int64_t field_count(std::span<const FieldRun> runs) {
  return runs.back().first + runs.back().count;
}

std::int64_t size_of_field(std::span<const FieldRun> runs, std::int64_t field) {
  return std::prev(std::ranges::upper_bound(runs, field, {}, &FieldRun::first))->size;
}

}  // namespace

FieldRuns source_fields(const Request& request) {
  FieldRuns needed = field_runs(request.to.parts);
  if (const ReductionTable* table = request.reduction.get()) {
    for (FieldRun& run : needed) {
      if (table->to_size <= 0 || table->from_size <= 0 || run.size % table->to_size != 0 ||
          Wide{run.size} / table->to_size * table->from_size > kMaxBytes) {
        refuse("field ", run.first, " of `to` has ", run.size, " bytes, but the reduction \"",
               table->name, "\" works on values of ", table->to_size);
      }
      run.size = run.size / table->to_size * table->from_size;
    }
  }
  if (request.from.constant) {
    const std::int64_t size = request.from.parts[0].field_size;
    if (size != bytes_a_point(needed) && (needed.size() != 1 || size != needed[0].size)) {
      refuse("the constant has ", size, " bytes, but a point of `to` takes ",
             static_cast<std::uint64_t>(bytes_a_point(needed)));
    }
    return needed;
  }
  const FieldRuns given = field_runs(request.from.parts);
  if (given == needed) return needed;
  if (field_count(given) != field_count(needed)) {
    refuse("`from` has ", field_count(given), " fields, but `to` has ", field_count(needed),
           "; View::fields picks some");
  }
  std::int64_t field = 0;
  while (size_of_field(given, field) == size_of_field(needed, field)) ++field;
  refuse("field ", field, " of `from` has ", size_of_field(given, field), " bytes, but `to` takes ",
         size_of_field(needed, field),
         "; Ferry converts no types, so give both sides the same one");
}

std::int64_t payload_bytes(const Request& request) {
  if (request.empty) return 0;
  Wide bytes = std::min<Wide>(bytes_a_point(field_runs(request.to.parts)), Wide{kMaxBytes} + 1);
  if (request.boxes) bytes *= request.boxes->starts.back();
  for (std::size_t d = request.boxes ? request.boxes->rank : 0; d < request.extents.size(); ++d) {
    if (bytes <= kMaxBytes) bytes *= request.extents[d];
  }
  if (bytes > kMaxBytes) {
    refuse<Code::limit_exceeded>("a transfer over the extents ", request.extents,
                                 " moves more than the limit of 2^60 bytes");
  }
  return static_cast<std::int64_t>(bytes);
}

}  // namespace ferry::runtime
