#include "channels/file/shuttle.h"

#include <algorithm>
#include <climits>
#include <cstring>
#include <optional>

#include "channels/file/tuning.h"

namespace ferry::file {
namespace {

using host::Block;
using host::displaced;
using host::Plane;

std::byte* at_least(std::vector<std::byte>& bytes, std::int64_t size, std::byte value = {}) {
  if (std::ssize(bytes) < size) bytes.resize(static_cast<std::size_t>(size), value);
  return bytes.data();
}

Plane stepped(Plane plane, const Axis& axis, std::int64_t steps) {
  plane.to = displaced(plane.to, steps * axis.to);
  plane.from = displaced(plane.from, steps * axis.from);
  return plane;
}

std::int64_t runs_of(const Plane& plane) { return plane.inner.extent * plane.outer.extent; }

/// Moves `plane_of(piece)` for each piece, in order. Lone runs go as lists, which are prefetched.
template <class PlaneOf>
void move_pieces(const Step& terms, std::span<const Workshop::Piece> pieces, Workshop& shop,
                 PlaneOf plane_of) {
  host::Mover mover(terms, shop.locks);
  std::int64_t longest = 0;
  const auto move_strips = [&] {
    mover.move(host::Strips{shop.strips, 1, 1, 1, std::exchange(longest, 0)});
    shop.strips.clear();
  };
  shop.strips.clear();
  for (const Workshop::Piece& piece : pieces) {
    const Plane plane = plane_of(piece);
    if (!terms.reduction && runs_of(plane) == 1) {
      shop.strips.push_back({plane.to, plane.from, plane.element});
      longest = std::max(longest, plane.element);
      continue;
    }
    if (longest != 0) move_strips();
    mover.move(plane);
  }
  if (longest != 0) move_strips();
}

}  // namespace

Shuttle::Shuttle(const Step& step, bool company, Direction direction,
                 const FarRegions<OpenFile>& files, Workshop& workshop)
    : step_(step),
      // Equal indices go unmarked where they all store one constant.
      repeats_(company || step.repeats || std::holds_alternative<Indirect>(step.shape)),
      direction_(direction),
      reads_(direction == Direction::read),
      files_(files),
      shop_(workshop) {
  shop_.pieces.clear();
  shop_.runs.clear();
}

void Shuttle::add(Block block) {
  block.simplify(!step_.reduction);
  std::ranges::sort(block.axes, {}, [&](const Axis& axis) { return std::abs(in_file(axis)); });
  const std::span<const Axis> axes = block.axes;
  Plane plane{.element = block.element};
  if (!axes.empty()) plane.inner = axes[0];
  if (axes.size() > 1) plane.outer = axes[1];
  host::Odometer rest(axes.subspan(std::min<std::size_t>(axes.size(), 2)));
  do {
    plane.to = displaced(block.to, rest.to());
    plane.from = displaced(block.from, rest.from());
    add(plane);
  } while (rest.advance());
}

void Shuttle::add(Plane plane) {
  for (Axis* axis : {&plane.inner, &plane.outer}) {
    if (in_file(*axis) >= 0) continue;
    plane = stepped(plane, *axis, axis->extent - 1);
    *axis = {axis->extent, -axis->from, -axis->to};
  }
  if (!step_.reduction && plane.inner.from == plane.element && plane.inner.to == plane.element) {
    plane.element *= plane.inner.extent;
    plane.inner = std::exchange(plane.outer, {});
  }
  if (runs_of(plane) == 1) return add_piece(plane);
  // The cuts depend on the file's strides alone, so fields of one record are cut alike.
  const auto fitting = [&](const Axis& axis) {
    if ((axis.extent - 1) * in_file(axis) <= kFileTuning.window_bytes) return axis.extent;
    return std::max<std::int64_t>(kFileTuning.window_bytes / in_file(axis), 1);
  };
  const std::int64_t columns = fitting(plane.inner);
  const std::int64_t rows = columns == plane.inner.extent ? fitting(plane.outer) : 1;
  for (std::int64_t row = 0; row < plane.outer.extent; row += rows) {
    for (std::int64_t column = 0; column < plane.inner.extent; column += columns) {
      Plane part = stepped(stepped(plane, plane.outer, row), plane.inner, column);
      part.outer.extent = std::min(rows, plane.outer.extent - row);
      part.inner.extent = std::min(columns, plane.inner.extent - column);
      add_piece(part);
    }
  }
}

void Shuttle::add_piece(const Plane& plane) {
  if (shop_.pieces.size() == kFileTuning.most_pieces) finish();
  shop_.pieces.push_back({plane, reads_ ? plane.from : plane.to,
                          plane.element + (plane.inner.extent - 1) * in_file(plane.inner) +
                              (plane.outer.extent - 1) * in_file(plane.outer)});
}

void Shuttle::finish() {
  if (!std::ranges::is_sorted(shop_.pieces, {}, &Piece::begin)) {
    std::ranges::stable_sort(shop_.pieces, {}, &Piece::begin);
  }
  for (std::span<const Piece> rest = shop_.pieces; !rest.empty();) {
    const std::byte* begin = rest[0].begin;
    if (!file_ || !file_->addresses().holds(begin)) enter_file(begin, rest);
    std::int64_t span = rest[0].span;
    std::size_t count = 1;
    for (; count < rest.size() && file_->addresses().holds(rest[count].begin); ++count) {
      const std::int64_t start = rest[count].begin - begin;
      const std::int64_t longest =
          start < span ? kFileTuning.longest_window_bytes : kFileTuning.window_bytes;
      if (start > span + kFileTuning.call_bytes || start + rest[count].span > longest) break;
      span = std::max(span, start + rest[count].span);
    }
    if (begin == file_->doorbell() && !reads_) {
      file_->flush();
    } else {
      move_group(rest.first(count), span);
    }
    rest = rest.subspan(count);
  }
  send_runs();
  shop_.pieces.clear();
  file_.reset();
}

void Shuttle::enter_file(const std::byte* address, std::span<const Piece> rest) {
  send_runs();
  file_ = files_.find(address);
  if (!file_) {
    throw Error(Code::invalid_argument,
                "a view in the memory \"file\" lies in no file that this engine has open");
  }
  if (address == file_->doorbell() && !reads_) return;
  std::int64_t end = 0;
  for (const Piece& piece : rest) {
    if (!file_->addresses().holds(piece.begin)) break;
    end = std::max(end, file_->offset_of(piece.begin) + piece.span);
  }
  file_->check_reach(end, direction_);
}

void Shuttle::move_group(std::span<const Piece> group, std::int64_t span) {
  std::int64_t runs = 0;
  for (const Piece& piece : group) runs += runs_of(piece.plane);
  if (runs > 1 && runs * kFileTuning.call_bytes > span) return move_through_window(group, span);
  for (const Piece& piece : group) move_by_runs(piece.plane);
}

void Shuttle::move_by_runs(const Plane& plane) {
  for (std::int64_t row = 0; row < plane.outer.extent; ++row) {
    for (std::int64_t column = 0; column < plane.inner.extent; ++column) {
      const Plane at = stepped(stepped(plane, plane.outer, row), plane.inner, column);
      if (step_.reduction) {
        const Piece value{{at.to, at.from, at.element}, at.to, at.element};
        move_through_window({&value, 1}, at.element);
      } else {
        add_run(file_->offset_of(reads_ ? at.from : at.to), reads_ ? at.to : at.from, at.element);
      }
    }
  }
}

void Shuttle::add_run(std::int64_t offset, const std::byte* bytes, std::int64_t size) {
  if (offset != run_bytes_.end || shop_.runs.size() == IOV_MAX) send_runs();
  if (shop_.runs.empty()) run_bytes_.begin = offset;
  run_bytes_.end = offset + size;
  shop_.runs.push_back({const_cast<std::byte*>(bytes), static_cast<std::size_t>(size)});
}

void Shuttle::send_runs() {
  if (!shop_.runs.empty()) file_->move(direction_, run_bytes_.begin, shop_.runs);
  shop_.runs.clear();
}

void Shuttle::move_through_window(std::span<const Piece> group, std::int64_t span) {
  send_runs();
  const std::int64_t offset = file_->offset_of(group[0].begin);
  std::optional<OpenFile::Lock> lock;
  if (step_.shared) lock.emplace(*file_, Range{offset, offset + span});
  std::byte* window = at_least(shop_.window, span);
  if (reads_ || step_.reduction) move_window(Direction::read, offset, span);
  const Step terms{.reduction = step_.reduction,
                   .repeats = repeats_ && !reads_,
                   .transfer_bytes = reads_ ? step_.transfer_bytes : 0};
  std::int64_t bytes = 0;
  move_pieces(terms, group, shop_, [&](const Piece& piece) {
    Plane plane = piece.plane;
    std::byte* place = window + (piece.begin - group[0].begin);
    reads_ ? plane.from = place : plane.to = place;
    bytes += plane.element * runs_of(plane);
    return plane;
  });
  if (reads_) return;
  if (bytes == span && !repeats_) return move_window(Direction::write, offset, span);
  write_marked(group, {offset, offset + span});
}

void Shuttle::move_window(Direction direction, std::int64_t offset, std::int64_t span) {
  iovec run{shop_.window.data(), static_cast<std::size_t>(span)};
  file_->move(direction, offset, {&run, 1});
}

// Only the pieces together know which bytes are neighbours, so each marks its own on a second
// window, and the runs are read off that.
void Shuttle::write_marked(std::span<const Piece> group, Range bytes) {
  const std::int64_t span = bytes.end - bytes.begin;
  constexpr std::byte kWritten{1};
  std::byte* marks = at_least(shop_.marks, span);
  const std::byte* ones = at_least(shop_.ones, span, kWritten);
  std::fill_n(marks, span, std::byte{});
  const auto marking = [](const Axis& axis) {
    return Axis{axis.to != 0 ? axis.extent : 1, 0, axis.to};
  };
  move_pieces({.repeats = true}, group, shop_, [&](const Piece& piece) {
    return Plane{marks + (piece.begin - group[0].begin), ones, piece.plane.element,
                 marking(piece.plane.inner), marking(piece.plane.outer)};
  });
  const auto next = [&](std::int64_t from, std::byte mark) {
    const void* found =
        std::memchr(marks + from, static_cast<int>(mark), static_cast<std::size_t>(span - from));
    return found != nullptr ? static_cast<const std::byte*>(found) - marks : span;
  };
  std::byte* const window = shop_.window.data();
  std::size_t packed = 0;
  shop_.marked_runs.clear();
  for (std::int64_t begin = 0, end = 0; begin < span; begin = next(end, kWritten)) {
    end = next(begin, std::byte{});
    const auto size = static_cast<std::size_t>(end - begin);
    std::memmove(window + std::exchange(packed, packed + size), window + begin, size);
    shop_.marked_runs.push_back({bytes.begin + begin, bytes.begin + end});
  }
  file_->scatter({window, packed}, shop_.marked_runs);
}

}  // namespace ferry::file
