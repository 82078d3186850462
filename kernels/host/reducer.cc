#include "kernels/host/reducer.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstring>
#include <mutex>

namespace ferry::host {
namespace {

template <class Word>
void swap_in(ReductionTable::Run run, std::byte* to, const std::byte* from) {
  const std::atomic_ref<Word> word(*reinterpret_cast<Word*>(to));
  Word seen = word.load(std::memory_order_relaxed);
  Word value = 0;
  do {
    value = seen;
    run(reinterpret_cast<std::byte*>(&value), 0, from, 0, 1);
  } while (!word.compare_exchange_weak(seen, value, std::memory_order_relaxed));
}

/// Makes a user's plain loop atomic for one value. Null if no atomic has the size.
auto swapper_of(std::int64_t size) {
  return size == 8   ? &swap_in<std::uint64_t>
         : size == 4 ? &swap_in<std::uint32_t>
         : size == 2 ? &swap_in<std::uint16_t>
         : size == 1 ? &swap_in<std::uint8_t>
                     : nullptr;
}

}  // namespace

void Reducer::apply(const Plane& plane) const {
  const auto [to, from, element, inner, outer] = plane;
  if (takes_rows(plane))
    return combiners_.rows(to, from, inner.extent * element, outer, kOneStart, prefetches_);
  for (std::int64_t row = 0; row < outer.extent; ++row) {
    run(to + row * outer.to, from + row * outer.from, inner);
  }
}

void Reducer::apply(const Course& course) const {
  const std::int64_t size = table_.to_size;
  const Axis rows{course.extent, course.step.from, course.step.to};
  if (has_vectors())
    return combiners_.rows(course.to, course.from, course.element, rows, course.starts, false);
  const Axis values{course.element / size, size, size};
  const bool by_rows = values.extent < rows.extent && values.extent < 8;
  for (const Spot& start : course.starts) {
    apply(Plane{course.to + start.to, course.from + start.from, size, by_rows ? rows : values,
                by_rows ? values : rows});
  }
}

void Reducer::apply(const Strips& strips) const {
  for_each_strip<true, true>(strips, [&](const Strip& strip) {
    run(strip.to, strip.from, {strip.count, strips.from_stride, strips.to_stride});
  });
}

void Reducer::apply(const Singles& singles) const {
  if (locks_ == nullptr && combiners_.singles != nullptr) return combiners_.singles(singles);
  for_each_single(singles, [&](std::byte* to, const std::byte* from) { run(to, from, {}); });
}

void Reducer::run(std::byte* to, const std::byte* from, Axis axis) const {
  if (axis.to == 0 && axis.extent >= kLine && table_.built_in) return accumulate(to, from, axis);
  locks_ != nullptr ? run_shared(to, from, axis) : run_alone(to, from, axis);
}

void Reducer::run_alone(std::byte* to, const std::byte* from, Axis axis) const {
  if (table_.run_with_state) {
    return table_.run_with_state(to, axis.to, from, axis.from, axis.extent);
  }
  const std::int64_t size = table_.to_size;
  std::int64_t done = 0;
  if (combiners_.rows != nullptr && axis.to == size) {
    if (axis.from == size)
      return combiners_.rows(to, from, axis.extent * size, {}, kOneStart, prefetches_);
    if (const std::int64_t lines = axis.extent * size / kLine; axis.from == 0 && lines > 0) {
      combiners_.rows(to, line_of(from).data(), kLine, {lines, 0, kLine}, kOneStart, prefetches_);
      done = lines * kLine >> std::countr_zero(static_cast<std::uint64_t>(size));
    }
  }
  if (done == axis.extent) return;
  combiners_.run(to + done * axis.to, axis.to, from + done * axis.from, axis.from,
                 axis.extent - done);
}

void Reducer::run_shared(std::byte* to, const std::byte* from, Axis axis) const {
  const auto address = [&](std::int64_t i) {
    return reinterpret_cast<std::uintptr_t>(to + i * axis.to);
  };
  const bool own_atomics = combiners_.run_atomically != nullptr;
  const auto swap = own_atomics || combiners_.run == nullptr ? nullptr : swapper_of(table_.to_size);
  // Atomics come only in sizes that are powers of two.
  const auto is_atomic = [&](std::uintptr_t bits) {
    return (own_atomics || swap != nullptr) && (bits & (table_.to_size - 1)) == 0;
  };
  if (own_atomics && is_atomic(address(0) | axis.to)) {
    return combiners_.run_atomically(to, axis.to, from, axis.from, axis.extent);
  }
  // A value must be guarded the same way by everybody, so its own address decides.
  for (std::int64_t i = 0, end = 1; i < axis.extent; i = end++) {
    if (is_atomic(address(i))) {
      own_atomics ? combiners_.run_atomically(to + i * axis.to, 0, from + i * axis.from, 0, 1)
                  : swap(combiners_.run, to + i * axis.to, from + i * axis.from);
      continue;
    }
    const std::uintptr_t page = address(i) / LockStripes::kPage;
    while (end < axis.extent && address(end) / LockStripes::kPage == page &&
           !is_atomic(address(end))) {
      ++end;
    }
    const std::lock_guard guard(locks_->of(page));
    run_alone(to + i * axis.to, from + i * axis.from, {end - i, axis.from, axis.to});
  }
}

void Reducer::accumulate(std::byte* to, const std::byte* from, Axis axis) const {
  // A line of partial results keeps vector lanes busy, and a shared value is touched only once.
  const std::int64_t size = table_.to_size;
  const std::int64_t width = kLine / size;
  std::array<std::byte, kLine> partial = line_of(table_.identity.data());
  std::int64_t done = 0;
  if (axis.from == size) {
    done = axis.extent / width * width;
    combiners_.rows(partial.data(), from, kLine, {done / width, kLine, 0}, kOneStart, prefetches_);
  }
  for (; done < axis.extent; done += width) {
    combiners_.run(partial.data(), size, from + done * axis.from, axis.from,
                   std::min(width, axis.extent - done));
  }
  combiners_.run(partial.data(), 0, partial.data() + size, size, width - 1);
  run(to, partial.data(), {});
}

std::array<std::byte, kLine> Reducer::line_of(const std::byte* value) const {
  std::array<std::byte, kLine> line;
  std::memcpy(line.data(), value, table_.from_size);
  for (std::int64_t done = table_.from_size; done < kLine; done *= 2) {
    std::memcpy(line.data() + done, line.data(), done);
  }
  return line;
}

}  // namespace ferry::host
