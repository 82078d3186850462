#include "kernels/host/lookahead.h"

#include "kernels/host/block.h"

namespace ferry::host {

Lines lines_of(std::span<const Axis> tile, std::int64_t element, Start start) {
  constexpr std::size_t kMostLines = 2560;
  const Footprint runs = footprint(tile, element);
  std::int64_t offsets = runs.start;
  for (const Axis& axis : runs.axes) offsets |= axis.from;
  const bool skips = start == Start::fetched || (start == Start::on_line && offsets % kLine == 0);

  Lines lines;
  Odometer run(runs.axes);
  do {
    const std::int64_t first = runs.start + run.from();
    const std::int64_t last = first + runs.element - 1;
    for (std::int64_t at = first + (skips ? kLine - 1 : 0); at < last && lines.size() < kMostLines;
         at += kLine) {
      lines.push_back(at);
    }
    lines.push_back(last);
  } while (lines.size() < kMostLines && run.advance());
  return lines;
}

}  // namespace ferry::host
