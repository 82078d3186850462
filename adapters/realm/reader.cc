#include "adapters/realm/reader.h"

#include <realm/deppart/inst_helper.h>
#include <realm/deppart/sparsity_impl.h>

#include <algorithm>
#include <string>
#include <typeinfo>

#include "adapters/realm/translation/instance.h"

namespace ferry::realm {
namespace {

template <int N, class T>
using Direct = Realm::TransferIteratorIndexSpace<N, T>;
template <int N, class T>
using Indirect = Realm::TransferIteratorIndirect<N, T>;

/// Realm shows an iterator's members only to classes derived from it.
template <class Iterator>
struct Members : Iterator {
  using Iterator::fields;
  using Iterator::fld_offsets;
  using Iterator::fld_sizes;
  using Iterator::inst_impl;
};

template <int N, class T>
const Realm::IndexSpace<N, T>& space_of(const Direct<N, T>& iterator) {
  struct Space : Direct<N, T> {
    using Direct<N, T>::is;
  };
  return iterator.*&Space::is;
}

/// Calls `visit` with the port's iterator as its own type.
template <template <int, class> class Iterator, class Visit>
auto visit_as(const Realm::XferDesPortInfo& port, Visit visit) {
  const Realm::TransferIterator& iterator = *port.iter;
  const std::type_info& type = typeid(iterator);
#define FERRY_VISIT(N, T) \
  if (type == typeid(Iterator<N, T>)) return visit(static_cast<const Iterator<N, T>&>(iterator));
  FOREACH_NT(FERRY_VISIT)
#undef FERRY_VISIT
  throw Error(Code::unsupported, std::string("Ferry cannot read the iterator ") + type.name());
}

template <int N, class T>
Point point_of(const Realm::Point<N, T>& realm) {
  Point point;
  for (int d = 0; d < N; ++d) point.push_back(static_cast<std::int64_t>(realm[d]));
  return point;
}

template <int N, class T>
Rect rect_of(const Realm::Rect<N, T>& rect) {
  return {point_of(rect.lo), point_of(rect.hi)};
}

template <int N, class T>
std::size_t boxes_in(const Realm::IndexSpace<N, T>& space) {
  return space.dense() ? 1 : space.sparsity.impl()->get_entries().size();
}

template <int N, class T>
Domain points_of(const Realm::IndexSpace<N, T>& space) {
  std::vector<std::int64_t> words;
  words.reserve(2 * N * boxes_in(space));
  for (Realm::IndexSpaceIterator<N, T> walk(space); walk.valid; walk.step()) {
    const auto& [lo, hi] = walk.rect;
    for (int d = 0; d < N; ++d) words.push_back(static_cast<std::int64_t>(lo[d]));
    for (int d = 0; d < N; ++d) words.push_back(extent_of(lo[d], hi[d]));
  }
  return {N, std::move(words)};
}

template <int N, class T>
const Realm::AffineLayoutPiece<N, T>& affine(const Realm::InstanceLayoutPiece<N, T>& piece) {
  if (piece.layout_type != Realm::PieceLayoutTypes::AffineLayoutType) {
    throw Error(Code::unsupported, "the instance has a piece that is not affine");
  }
  return static_cast<const Realm::AffineLayoutPiece<N, T>&>(piece);
}

template <int N, class T>
std::vector<Piece> pieces_of(const Realm::InstancePieceList<N, T>& list) {
  std::vector<Piece> pieces;
  pieces.reserve(list.pieces.size());
  for (const Realm::InstanceLayoutPiece<N, T>* each : list.pieces) {
    const auto& piece = affine(*each);
    pieces.push_back({rect_of(piece.bounds), point_of(piece.strides), piece.offset});
  }
  return pieces;
}

template <template <int, class> class Iterator, int N, class T>
const Realm::InstanceLayout<N, T>& layout_of(const Iterator<N, T>& iterator) {
  const Realm::RegionInstanceImpl& realm = *(iterator.*&Members<Iterator<N, T>>::inst_impl);
  return static_cast<const Realm::InstanceLayout<N, T>&>(*realm.metadata.layout);
}

template <template <int, class> class Iterator, int N, class T>
Instance instance_of(const Iterator<N, T>& iterator, const Memories& memories) {
  using Shown = Members<Iterator<N, T>>;
  const auto& layout = layout_of(iterator);
  const std::vector<Realm::FieldID>& ids = iterator.*&Shown::fields;
  Instance instance{.base = memories.base_of(*(iterator.*&Shown::inst_impl))};
  int list = -1;
  auto field = layout.fields.begin();
  for (std::size_t i = 0; i < ids.size(); ++i, ++field) {
    // Fields are mostly named in order, and then need no search.
    if (field == layout.fields.end() || field->first != ids[i]) field = layout.fields.find(ids[i]);
    const std::size_t offset = (iterator.*&Shown::fld_offsets)[i];
    const std::size_t size = (iterator.*&Shown::fld_sizes)[i];
    if (field == layout.fields.end() ||
        offset + size > static_cast<std::size_t>(field->second.size_in_bytes)) {
      throw Error(Code::invalid_argument, "the instance has no " + std::to_string(size) +
                                              " bytes at offset " + std::to_string(offset) +
                                              " of a field " + std::to_string(ids[i]));
    }
    if (std::exchange(list, field->second.list_idx) != field->second.list_idx) {
      instance.groups.push_back({.pieces = pieces_of(layout.piece_lists[list])});
    }
    instance.groups.back().fields.push_back(
        {field->second.rel_offset + offset, static_cast<std::int64_t>(size)});
  }
  return instance;
}

enum class Grain : std::uint8_t {
  strided,  ///< Several fields, or one with gaps along dimension 0.
  blocks,
  crumbs,  ///< Many small pieces.
};

template <int N, class T>
Grain grain_of(const Direct<N, T>& iterator) {
  // Translating a piece takes about 0.3 microseconds on each side, and Realm about 0.1 to step
  // into one. Below these, Ferry's faster copying does not win that back.
  constexpr std::size_t kManyPieces = 32;
  constexpr std::size_t kSmallPieceBytes = std::size_t{256} << 10;
  using Shown = Members<Direct<N, T>>;
  const std::vector<Realm::FieldID>& ids = iterator.*&Shown::fields;
  const auto& layout = layout_of(iterator);
  const auto field = ids.size() == 1 ? layout.fields.find(ids[0]) : layout.fields.end();
  if (field == layout.fields.end()) return Grain::strided;
  const std::size_t size = (iterator.*&Shown::fld_sizes)[0];
  const auto& pieces = layout.piece_lists[field->second.list_idx].pieces;
  std::size_t bytes = 0;
  for (const Realm::InstanceLayoutPiece<N, T>* piece : pieces) {
    if (affine(*piece).strides[0] != size) return Grain::strided;
    bytes += piece->bounds.volume() * size;
  }
  // Realm pays more for each box of the domain than Ferry does.
  const bool many = pieces.size() >= std::max(kManyPieces, boxes_in(space_of(iterator)) / 2);
  return many && bytes < kSmallPieceBytes * pieces.size() ? Grain::crumbs : Grain::blocks;
}

}  // namespace

std::size_t Reader::boxes_of(const Request& request) {
  return visit_as<Direct>(request.direct_port(),
                          [](const auto& iterator) { return boxes_in(space_of(iterator)); });
}

bool Reader::suits_realm(const Request& request) const {
  if (request.kind() != Kind::copy) return false;
  bool crumbled = false;
  for (const Realm::XferDesPortInfo* port : {request.inputs.data(), request.outputs.data()}) {
    const Grain grain =
        visit_as<Direct>(*port, [](const auto& iterator) { return grain_of(iterator); });
    if (grain == Grain::strided || !memories_.has_on_host(port->mem)) return false;
    crumbled |= grain == Grain::crumbs;
  }
  return crumbled;
}

Domain Reader::domain_of(const Request& request) {
  return visit_as<Direct>(request.direct_port(), [&](const auto& iterator) {
    const auto& space = space_of(iterator);
    Box bounds = box_of(rect_of(space.bounds));
    if (space.dense()) return Domain(std::move(bounds));
    Realm::SparsityMapImplWrapper& map = *Realm::get_runtime()->get_sparsity_impl(space.sparsity);
    return domains_.find_or_make(map.map_deleter, bounds, [&] { return points_of(space); });
  });
}

Move Reader::move_of(const Request& request, const Domain& domain) {
  const auto direct = [&](const Realm::XferDesPortInfo& port) {
    const auto read = [&](const auto& iterator) { return instance_of(iterator, memories_); };
    return view_of(visit_as<Direct>(port, read), domain.bounds());
  };
  Scalar coordinate = Scalar::unknown;
  const auto side = [&](const Realm::XferDesPortInfo& port) {
    if (port.indirect_port_idx < 0) return direct(port);
    return view_of(visit_as<Indirect>(port, [&]<int N, class T>(const Indirect<N, T>& iterator) {
      coordinate = kScalarOf<T>;
      return instance_of(iterator, memories_);
    }));
  };
  const Kind kind = request.kind();
  return {.kind = kind,
          .from = kind != Kind::fill ? side(request.inputs[0]) : View(),
          .to = side(request.outputs[0]),
          .indices = request.inputs.size() > 1 ? direct(request.inputs[1]).as(coordinate) : View(),
          .value = request.fill_value,
          .with = kind == Kind::reduction ? reduction_for(request.reduction) : Reduction(),
          // On the host Realm lets the last of equal indices win, and false is the flag's default.
          .unique = kind == Kind::scatter && !memories_.has_on_host(request.outputs[0].mem) &&
                    request.promises_distinct_indices()};
}

Reduction Reader::reduction_for(const Realm::XferDesRedopInfo& info) {
  const std::lock_guard lock(mutex_);
  Reduction& known = reductions_[{info.id, info.is_fold, info.is_exclusive}];
  if (known) return known;
  const Realm::ReductionOpUntyped& op =
      *Realm::get_runtime()->reduce_op_table.get(info.id, nullptr);
  const ReductionLoop fold = info.is_exclusive ? op.cpu_fold_excl_fn : op.cpu_fold_nonexcl_fn;
  const ReductionLoop apply = info.is_exclusive ? op.cpu_apply_excl_fn : op.cpu_apply_nonexcl_fn;
  const ReductionLoop loop = info.is_fold ? fold : apply;
  std::string name = "Realm's reduction " + std::to_string(info.id) + (info.is_fold ? " fold" : "");
  if (loop == nullptr) throw Error(Code::unsupported, name + " has no code for the host");
  return known = reduction_of(std::move(name), loop, op.userdata,
                              info.is_fold ? op.sizeof_rhs : op.sizeof_lhs, op.sizeof_rhs);
}

}  // namespace ferry::realm
