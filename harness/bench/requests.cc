#include "harness/bench/requests.h"

#include <algorithm>

namespace ferry::harness {
namespace {

View view_of(const Stop& stop, const Case& spec, const ViewMaker& make_view) {
  const Storage& storage = stop.array->storage;
  const Shape shape{storage.box, storage.order};
  Layout layout = storage.interleaved ? Layout::array_of_structs(shape, spec.field_sizes())
                                      : Layout::struct_of_arrays(shape, spec.field_sizes());
  return make_view(stop.role, std::move(layout), stop.slot_offset + stop.array->start(),
                   spec.sums() ? Scalar::float64 : Scalar::unknown);
}

Side through_indices(const View& storage, const Geometry& geometry, const ViewMaker& make_view) {
  const Case& spec = geometry.spec;
  const Array& list = geometry.indices;
  const View indices =
      make_view(Role::indices, Layout::dense({list.storage.box, {0}}, list.fields[0].size),
                list.start(), spec.indexing.index_bytes == 4 ? Scalar::int32 : Scalar::int64);
  const View target = storage.crop(Box::of(spec.indexing.target));
  return spec.op == Op::gather_ranges ? target.at_ranges(indices, spec.extents[0])
                                      : target.at(indices);
}

Domain domain_of(const Geometry& geometry) {
  const Case& spec = geometry.spec;
  if (spec.pieces.kind == PieceKind::whole) return Box::of(spec.extents);
  if (geometry.pieces.empty()) return Box::of(Point::filled(spec.extents.size(), 0));
  if (spec.requests == Requests::per_piece) return geometry.pieces.front();
  return Domain(geometry.pieces);
}

}  // namespace

CaseRequests::CaseRequests(const Links& links, const ViewMaker& make_view,
                           std::span<const std::byte> fill_value)
    : spec_(links.geometry().spec) {
  const Geometry& geometry = links.geometry();
  const auto side = [&](std::int64_t stop, bool indirect) -> Side {
    const View view = view_of(links.stop(stop), spec_, make_view);
    return indirect ? through_indices(view, geometry, make_view) : view;
  };
  const Domain domain = domain_of(geometry);
  const std::int64_t different = links.slots() == Links::Slots::distinct
                                     ? links.count()
                                     : std::min<std::int64_t>(links.count(), 2);
  for (std::int64_t link = 0; link < different; ++link) {
    transfers_.push_back(
        {.from = spec_.op == Op::fill ? constant_bytes(fill_value) : side(link, spec_.gathers()),
         .to = side(link + 1, spec_.scatters()),
         .domain = domain,
         .with = spec_.sums() ? sum<double>() : Reduction(),
         .unique = spec_.unique,
         .exclusive = spec_.exclusive,
         .name = spec_.name});
  }
  if (spec_.requests == Requests::per_piece) {
    pieces_.assign(geometry.pieces.begin(), geometry.pieces.end());
    events_.reserve(pieces_.size());
  }
}

std::int64_t CaseRequests::count() const {
  return spec_.requests == Requests::per_piece ? std::ssize(pieces_) : spec_.chain_length;
}

Microseconds CaseRequests::run(Engine& engine) {
  events_.clear();
  Status status;
  const Microseconds time = elapsed([&] {
    switch (spec_.requests) {
      case Requests::one: status = engine.submit(transfers_.front()).wait(); break;
      case Requests::per_piece:
        status = submit_each(engine, transfers_.front(), pieces_, events_);
        break;
      case Requests::chain: status = run_chain(engine); break;
    }
  });
  status.check();
  return time;
}

Status CaseRequests::run_chain(Engine& engine) {
  Event last;
  auto transfer = transfers_.begin();
  for (std::int64_t link = 0; link < spec_.chain_length; ++link) {
    transfer->after.push_back(std::move(last));
    last = engine.submit(*transfer);
    transfer->after.clear();
    if (++transfer == transfers_.end()) transfer = transfers_.begin();
  }
  return last.wait();
}

Status submit_each(Engine& engine, Transfer& transfer, std::span<const Domain> domains,
                   std::vector<Event>& events) {
  for (const Domain& domain : domains) {
    transfer.domain = domain;
    events.push_back(engine.submit(transfer));
  }
  Status first_failure;
  for (const Event& event : events) {
    Status status = event.wait();
    if (!status.ok() && first_failure.ok()) first_failure = std::move(status);
  }
  return first_failure;
}

}  // namespace ferry::harness
