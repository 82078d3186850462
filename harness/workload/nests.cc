#include "harness/workload/nests.h"

#include <algorithm>

namespace ferry::harness {
namespace {

Nest field_nest(const Geometry& geometry, const Box& box, std::size_t field) {
  const Array& from = geometry.source;
  const Array& to = geometry.destination;
  const Array::Field& in = from.fields[field];
  const Array::Field& out = to.fields[field];
  Nest nest{in.offset(from.position(box.lo)), out.offset(to.position(box.lo)), in.size};
  for (std::size_t d = 0; d < box.rank(); ++d) {
    nest.axes.push_back({box.extents[d], from.steps[d] * in.pitch, to.steps[d] * out.pitch});
  }
  return nest;
}

/// Appends `nest`, or lengthens the last one if they are runs that follow on.
void append(std::vector<Nest>& nests, Nest nest) {
  nest.follow(&Axis::to);
  if (!nests.empty() && nests.back().axes.empty() && nest.axes.empty()) {
    Nest& last = nests.back();
    if (nest.from == last.from + last.size && nest.to == last.to + last.size) {
      last.size += nest.size;
      return;
    }
  }
  nests.push_back(std::move(nest));
}

}  // namespace

void Nest::merge() {
  std::vector<Axis> kept;
  for (const Axis& axis : axes) {
    if (axis.extent == 1) continue;
    if (kept.empty() && axis.from == size && axis.to == size) {
      size *= axis.extent;
    } else if (!kept.empty() && axis.from == kept.back().from * kept.back().extent &&
               axis.to == kept.back().to * kept.back().extent) {
      kept.back().extent *= axis.extent;
    } else {
      kept.push_back(axis);
    }
  }
  axes = std::move(kept);
}

void Nest::follow(std::int64_t Axis::*side) {
  std::sort(axes.begin(), axes.end(),
            [&](const Axis& a, const Axis& b) { return a.*side < b.*side; });
  merge();
}

std::vector<Nest> nests_of(const Geometry& geometry, const Box& box, LikeFields like_fields) {
  const std::vector<Array::Field>& in = geometry.source.fields;
  const std::vector<Array::Field>& out = geometry.destination.fields;
  const bool alike = std::all_of(in.begin(), in.end(),
                                 [&](const auto& field) { return field.size == in[0].size; });
  std::vector<Nest> nests;
  Nest first = field_nest(geometry, box, 0);
  if (geometry.source.storage.interleaved && geometry.destination.storage.interleaved) {
    first.size = geometry.spec.record_size();
    append(nests, first);
  } else if (like_fields == LikeFields::looped && alike && in.size() > 1) {
    first.axes.push_back({std::ssize(in), in[1].start - in[0].start, out[1].start - out[0].start});
    append(nests, first);
  } else {
    for (std::size_t field = 0; field < in.size(); ++field) {
      append(nests, field_nest(geometry, box, field));
    }
  }
  return nests;
}

}  // namespace ferry::harness
