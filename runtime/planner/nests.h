#pragma once

#include "ferry/channel/step.h"

namespace ferry::runtime {

/// Whether contiguous bytes may merge into the element. In a reduction they may not.
enum class Element : bool { grows, fixed };

/// Brings a nest into the form that `Nest` promises: drops unit axes, flips, sorts and merges.
void simplify(Nest& nest, Element element);

/// Extends `nest` by `next` if the element of `next` follows its own on both sides, at every step
/// of every axis. It then needs simplifying again.
bool absorb_adjacent(Nest& nest, const Nest& next);

using Nests = detail::InlineVector<Nest, 1>;

/// The nests that move each field and point between two parts that have the same bounds and fields.
/// `element` holds the axes and the element of a single field. Without blocks that is one nest.
Nests nests_between(const Part& from, const Part& to, const Nest& element);

}  // namespace ferry::runtime
