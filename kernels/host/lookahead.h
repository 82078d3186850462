#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "ferry/channel/step.h"
#include "ferry/detail/inline_vector.h"

namespace ferry::host {

/// Lines to prefetch: an address in each, as an offset from `base`.
struct Lookahead {
  const std::byte* base;
  std::span<const std::int64_t> lines;
};

using Lines = detail::InlineVector<std::int64_t, 32>;

/// What is known of where a tile's runs start.
enum class Start : std::uint8_t {
  anywhere,
  on_line,  ///< The first does.
  fetched,  ///< Each goes on from one that has been fetched.
};

/// The lines that a tile reads, in ascending order, or as many as a cache can be asked to keep.
Lines lines_of(std::span<const Axis> tile, std::int64_t element, Start start);

}  // namespace ferry::host
