// Realm's own DMA system, through its public API, on external instances over the job's arrays.
// Its workers spin, which gives it its best latency.

#include <realm.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <map>
#include <stdexcept>

#ifdef REALM_USE_CUDA
#include <realm/cuda/cuda_access.h>
#endif

#include "harness/baselines/baseline.h"
#include "harness/support/team.h"

namespace ferry::harness {
namespace {

using Coordinate = long long;
using Fields = std::vector<Realm::CopySrcDstField>;

#ifdef REALM_USE_CUDA
constexpr bool kHasCuda = true;
#else
constexpr bool kHasCuda = false;
#endif
/// Each rank is compiled anew, so there are only those that Realm always has, and one more.
constexpr std::size_t kMostRank = std::min(4, REALM_MAX_DIM);
constexpr Realm::ReductionOpID kSumId = 1;

struct Sum {
  using LHS = double;
  using RHS = double;
  static inline const double identity = 0;

  template <bool Exclusive>
  void apply(double& sum, double term) const {
    if constexpr (Exclusive) {
      sum += term;
    } else {
      std::atomic_ref(sum) += term;
    }
  }
  template <bool Exclusive>
  void fold(double& sum, double term) const {
    apply<Exclusive>(sum, term);
  }
};

template <int N, class T>
Realm::Rect<N, T> rect_of(const Box& box) {
  Realm::Rect<N, T> rect;
  for (int d = 0; d < N; ++d) {
    rect.lo[d] = static_cast<T>(box.lo[d]);
    rect.hi[d] = static_cast<T>(box.lo[d] + box.extents[d] - 1);
  }
  return rect;
}

/// Not in the memory that the resource suggests: that one has no base, which index arrays need.
Realm::RegionInstance attach(const Realm::InstanceLayoutGeneric& layout, Realm::Memory::Kind kind,
                             const Realm::ExternalInstanceResource& resource) {
  const Realm::Memory memory = Realm::Machine::MemoryQuery(Realm::Machine::get_machine())
                                   .only_kind(kind)
                                   .has_capacity(1)
                                   .first();
  if (!memory.exists()) throw std::runtime_error("Realm lacks a memory of the route");
  Realm::RegionInstance instance;
  Realm::RegionInstance::create_external_instance(instance, memory, layout, resource, {}).wait();
  return instance;
}

Realm::RegionInstance attach(const Realm::InstanceLayoutGeneric& layout, const std::byte* slot,
                             [[maybe_unused]] Place place) {
  void* base = const_cast<std::byte*>(slot);
#ifdef REALM_USE_CUDA
  if (place == Place::device) {
    return attach(layout, Realm::Memory::GPU_FB_MEM,
                  Realm::ExternalCudaMemoryResource(0, base, layout.bytes_used));
  }
  if (place == Place::pinned) {
    return attach(layout, Realm::Memory::Z_COPY_MEM,
                  Realm::ExternalCudaPinnedHostResource(base, layout.bytes_used));
  }
#endif
  return attach(layout, Realm::Memory::SYSTEM_MEM,
                Realm::ExternalMemoryResource(base, layout.bytes_used));
}

/// Fields are numbered from 0. Those of one pitch share a piece, as in Realm's own layouts.
template <int N, class T>
Realm::RegionInstance instance_of(const Array& array, const std::byte* slot, Place place) {
  const Realm::Rect<N, T> bounds = rect_of<N, T>(array.storage.box);
  Realm::InstanceLayout<N, T> layout;
  layout.space = bounds;
  layout.bytes_used = array.slot_size();
  layout.alignment_reqd = 256;
  std::map<std::int64_t, int> lists;
  for (const Array::Field& field : array.fields) {
    const int list = lists.emplace(field.pitch, lists.size()).first->second;
    layout.fields.emplace(layout.fields.size(),
                          Realm::InstanceLayoutGeneric::FieldLayout{
                              list, static_cast<std::size_t>(field.start - array.start()),
                              static_cast<int>(field.size)});
  }
  layout.piece_lists.resize(lists.size());
  for (const auto& [pitch, list] : lists) {
    auto* piece = new Realm::AffineLayoutPiece<N, T>;  // The list owns it.
    layout.piece_lists[list].pieces.push_back(piece);
    piece->bounds = bounds;
    piece->offset = array.start() + array.position(Point::filled(N, 0)) * pitch;
    for (int d = 0; d < N; ++d) piece->strides[d] = array.steps[d] * pitch;
  }
  return attach(layout, slot, place);
}

template <class Set>
Fields fields_of(const Array& array, const Set& set) {
  Fields fields(array.fields.size());
  for (int i = 0; i < std::ssize(fields); ++i) set(fields[i], i, array.fields[i].size);
  return fields;
}

template <int N>
Fields direct_fields(const Array& array, const std::byte* slot, Place place) {
  const Realm::RegionInstance instance = instance_of<N, Coordinate>(array, slot, place);
  return fields_of(array,
                   [&](auto& field, int id, auto size) { field.set_field(instance, id, size); });
}

Fields fill_fields(const Job& job) {
  const Array& constant = job.geometry.source;
  return fields_of(constant, [&](auto& field, int id, auto size) {
    field.set_fill(&job.fill_value[constant.fields[id].start - constant.start()], size);
  });
}

template <int N>
Run direct(const Job& job) {
  const Geometry& geometry = job.geometry;
  const Case& spec = geometry.spec;
  const Route& route = job.order.route;
  const Fields from = spec.op == Op::fill ? fill_fields(job)
                                          : direct_fields<N>(geometry.source, job.from, route.from);
  Fields to = direct_fields<N>(geometry.destination, job.to, route.to);
  for (Realm::CopySrcDstField& field : to) {
    if (spec.sums()) field.set_redop(kSumId, /*is_fold=*/false, spec.exclusive);
  }

  std::vector<Realm::Rect<N, Coordinate>> rects;
  for (const Box& piece : geometry.pieces) rects.push_back(rect_of<N, Coordinate>(piece));
  std::vector<Realm::IndexSpace<N, Coordinate>> spaces(rects.begin(), rects.end());
  if (spec.requests != Requests::per_piece && rects.size() > 1) {
    spaces = {Realm::IndexSpace<N, Coordinate>(rects, /*disjoint=*/true)};
    spaces[0].make_valid().wait();
  }
  return timed([from, to, spaces, links = spec.chain_length] {
    std::vector<Realm::Event> events;
    events.reserve(spaces.size());
    for (const auto& space : spaces) {
      Realm::Event& last = events.emplace_back(Realm::Event::NO_EVENT);
      for (std::int64_t link = 0; link < links; ++link) {
        last = link % 2 == 0 ? space.copy(from, to, {}, last) : space.copy(to, from, {}, last);
      }
    }
    Realm::Event::merge_events(events).wait();
  });
}

template <int N, class Index>
Run indirect(const Job& job) {
  using Indirection = Realm::CopyIndirection<1, Coordinate>;
  const Geometry& geometry = job.geometry;
  const Route& route = job.order.route;
  const bool gathers = geometry.spec.gathers();
  const Realm::RegionInstance target =
      gathers ? instance_of<N, Index>(geometry.source, job.from, route.from)
              : instance_of<N, Index>(geometry.destination, job.to, route.to);
  const Fields near = gathers ? direct_fields<1>(geometry.destination, job.to, route.to)
                              : direct_fields<1>(geometry.source, job.from, route.from);
  const Fields far = fields_of(
      geometry.target(), [](auto& field, int id, auto size) { field.set_indirect(0, id, size); });

  Indirection::Unstructured<N, Index> through(
      instance_of<1, Coordinate>(geometry.indices, job.indices, route.from),
      {rect_of<N, Index>(Box::of(geometry.spec.indexing.target))}, {target}, /*field_id=*/0);
  through.next_indirection = nullptr;
  const Realm::IndexSpace<1, Coordinate> space(rect_of<1, Coordinate>(geometry.pieces[0]));
  return timed([=] {
    const std::vector<const Indirection::Base*> indirections{&through};
    space.copy(gathers ? far : near, gathers ? near : far, indirections, {}).wait();
  });
}

template <std::size_t N = 1>
Way way_for(const Case& spec) {
  const std::size_t rank = spec.indirect() ? spec.indexing.target.size() : spec.extents.size();
  if constexpr (N < kMostRank) {
    if (rank > N) return way_for<N + 1>(spec);
  }
  if (rank != N) return {};
  if (!spec.indirect()) return direct<N>;
  return spec.indexing.index_bytes == 4 ? indirect<N, int> : indirect<N, Coordinate>;
}

/// Realm has no indirect reductions, no order among equal indices, and reduces on a device only
/// with a kernel of the user's.
bool is_within_reach(const Case& spec, const Route& route) {
  const auto has = [](Place place) {
    return place == Place::host || (kHasCuda && (place == Place::pinned || place == Place::device));
  };
  if (!has(route.from) || !has(route.to)) return false;
  if (spec.indirect()) {
    return (spec.op == Op::gather || spec.unique) && spec.pieces.kind == PieceKind::whole;
  }
  return !spec.sums() || (!route.uses(on_device) && spec.record_size() == 8);
}

class RealmDma final : public Baseline {
 public:
  std::vector<Way> ways(const Order& order, const Geometry& /*geometry*/) override {
    const Way way = way_for(order.spec);
    if (!way || !is_within_reach(order.spec, order.route)) return {};
    return {[this, way](const Job& job) {
      start(job.order.route);
      return way(job);
    }};
  }

 private:
  void start(const Route& route) {
    const std::string workers = std::to_string(std::min<std::size_t>(4, allowed_cpus().size()));
    std::vector<std::string> flags{"realm",   "-ll:bgwork", workers, "-ll:bgspin",
                                   "1000000", "-ll:csize",  "64"};
    if (route != Route{}) {
      flags.insert(flags.end(),
                   {"-ll:gpu", "1", "-ll:fsize", "64", "-ll:zsize", "16", "-ll:pin", "0"});
    }
    std::vector<char*> words(flags.size() + 1);
    for (std::size_t i = 0; i < flags.size(); ++i) words[i] = flags[i].data();
    int count = static_cast<int>(flags.size());
    char** first = words.data();
    if (!runtime_.init(&count, &first)) throw std::runtime_error("Realm did not start");
    runtime_.register_reduction<Sum>(kSumId);
  }

  Realm::Runtime runtime_;
};

}  // namespace
}  // namespace ferry::harness

int main(int argc, char** argv) {
  ferry::harness::RealmDma baseline;
  // The arrays are gone by then, and an orderly shutdown would come back to their instances.
  std::_Exit(run_baseline(baseline, argc, argv));
}
