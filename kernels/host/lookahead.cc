#include "kernels/host/lookahead.h"

#include "kernels/host/block.h"

namespace ferry::host {

Lines lines_of(std::span<const Axis> tile, std::int64_t element, bool starts_line) {
  constexpr std::size_t kMostLines = 1536;
  const Footprint runs = footprint(tile, element);
  std::int64_t offsets = starts_line ? runs.start : 1;
  for (const Axis& axis : runs.axes) offsets |= axis.from;

  Lines lines;
  Odometer run(runs.axes);
  do {
    const std::int64_t first = runs.start + run.from();
    const std::int64_t last = first + runs.element - 1;
    for (std::int64_t at = first; at <= last && lines.size() < kMostLines; at += kLine) {
      lines.push_back(at);
    }
    if (offsets % kLine != 0 && lines.back() != last) lines.push_back(last);
  } while (lines.size() < kMostLines && run.advance());
  return lines;
}

}  // namespace ferry::host
