#include "harness/workload/parse.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>

#include "ferry/limits.h"
#include "harness/support/files.h"
#include "harness/support/input_error.h"
#include "harness/support/json.h"
#include "harness/support/text.h"

namespace ferry::harness {
namespace {

constexpr std::int64_t kMaxFileBytes = std::int64_t{16} << 20;
constexpr std::int64_t kMaxCases = 100'000;
constexpr std::int64_t kMaxRoutes = 81;
constexpr std::size_t kMaxLabelBytes = 200;
constexpr std::int64_t kMaxChainLength = std::int64_t{1} << 20;
/// Of any array or count. It leaves room to add several without overflow.
constexpr std::int64_t kMaxSize = std::int64_t{1} << 52;

constexpr Bounds kPositive{1, kMaxSize};
constexpr Bounds kNotNegative{0, kMaxSize};

Bounds exactly(std::size_t count) {
  return {static_cast<std::int64_t>(count), static_cast<std::int64_t>(count)};
}

/// An empty array counts as if it were not, since its strides must fit too.
void check_size(const JsonValue& owner, const Point& extents, std::int64_t record_size) {
  std::int64_t size = record_size;
  for (const std::int64_t extent : extents) {
    if (extent > kMaxSize / size) {
      owner.refuse(fmt::format("overflows: {} points of {} bytes are more than {}",
                               fmt::join(extents, " x "), record_size, size_text(kMaxSize)));
    }
    size *= std::max<std::int64_t>(extent, 1);
  }
}

std::string parse_label(const JsonValue& value) {
  std::string label = value.text();
  if (label.empty() || label.size() > kMaxLabelBytes) {
    value.expect(fmt::format("text of 1 to {} bytes", kMaxLabelBytes));
  }
  return label;
}

void check_keys(const JsonValue& entry, const Case& spec) {
  std::vector<std::string_view> keys{"name", "group",  "op",       "fields", "field_repeat",
                                     "dst",  "pieces", "requests", "routes", "extents"};
  if (spec.op != Op::fill) keys.emplace_back("src");
  if (spec.requests == Requests::chain) keys.emplace_back("chain_length");
  if (spec.indirect()) {
    keys.insert(keys.end(),
                {"target", "index_bytes", spec.op == Op::gather_ranges ? "max_length" : "indices"});
  }
  if (spec.op == Op::scatter) keys.emplace_back("unique");
  if (spec.sums()) keys.emplace_back("exclusive");
  entry.allow_only(keys, "a case with this op and these requests");
}

void parse_fields(const JsonValue& entry, Case& spec) {
  const JsonValue fields = entry.at("fields");
  spec.fields = fields.integers({1, kMaxFields}, {1, kMaxSize / kMaxFields});
  if (const auto repeat = entry.find("field_repeat")) {
    spec.field_repeat = repeat->integer({1, kMaxFields / std::ssize(spec.fields)});
  }
  const auto holds_doubles = [](std::int64_t size) { return size % sizeof(double) == 0; };
  if (spec.sums() && !std::all_of(spec.fields.begin(), spec.fields.end(), holds_doubles)) {
    fields.expect("multiples of 8, since a sum adds doubles");
  }
  if (spec.op == Op::fill && spec.record_size() > static_cast<std::int64_t>(kMaxConstantBytes)) {
    fields.refuse(fmt::format("make a fill value of {} bytes; the most is {}", spec.record_size(),
                              kMaxConstantBytes));
  }
}

/// `needed` holds the extents of the points that the side must offer.
Storage parse_storage(const std::optional<JsonValue>& value, const Point& needed,
                      const Case& spec) {
  const std::size_t rank = needed.size();
  Storage storage{.box = Box::of(needed), .order = Point::filled(rank, 0)};
  std::iota(storage.order.begin(), storage.order.end(), 0);
  if (!value) return storage;

  value->allow_only({"lo", "extents", "order", "interleaved", "offset"}, "a storage");
  if (const auto lo = value->find("lo")) {
    storage.box.lo = lo->integers(exactly(rank), {-kMaxSize, kMaxSize});
  }
  if (const auto extents = value->find("extents")) {
    storage.box.extents = extents->integers(exactly(rank), kNotNegative);
    check_size(*extents, storage.box.extents, spec.record_size());
  }
  if (const auto order = value->find("order")) {
    const Point given = order->integers(exactly(rank), {0, std::ssize(needed) - 1});
    if (!std::is_permutation(given.begin(), given.end(), storage.order.begin())) {
      order->expect("a list of each dimension once");
    }
    storage.order = given;
  }
  if (const auto interleaved = value->find("interleaved")) {
    storage.interleaved = interleaved->boolean();
  }
  if (const auto offset = value->find("offset")) {
    storage.offset = offset->integer({0, 4095});
    if (spec.sums() && storage.offset % sizeof(double) != 0) {
      offset->expect("a multiple of 8, since a sum adds doubles");
    }
  }
  for (std::size_t d = 0; d < rank; ++d) {
    const std::int64_t lo = storage.box.lo[d];
    const std::int64_t end = lo + storage.box.extents[d];
    if (lo <= 0 && end >= needed[d]) continue;
    value->refuse(
        fmt::format("does not contain the domain: dimension {} holds [{}, {}), but needs [0, {})",
                    d, lo, end, needed[d]));
  }
  return storage;
}

PieceRule parse_pieces(const JsonValue& value, const Point& extents) {
  struct Form {
    std::string_view key;
    std::size_t rank;
  };
  constexpr std::array<Form, 4> kForms{
      {{"max_length", 1}, {"length", 1}, {"tile", 2}, {"width", 3}}};

  const JsonValue name = value.at("kind");
  const auto kind = name.choice<PieceKind>({"runs", "blocks", "tiles", "shell"});
  const Form& form = kForms[static_cast<std::size_t>(kind)];
  value.allow_only({"kind", form.key}, name.text());
  if (extents.size() != form.rank) {
    value.refuse(fmt::format("of the kind {} need a {}-D domain, but it is {}-D", name.text(),
                             form.rank, extents.size()));
  }
  const JsonValue size = value.at(form.key);
  if (kind == PieceKind::tiles) return {kind, size.integers(exactly(2), kPositive)};
  const std::int64_t number = size.integer(kPositive);
  if (kind == PieceKind::shell && 2 * number > *std::min_element(extents.begin(), extents.end())) {
    size.expect("at most half of every extent");
  }
  return {kind, {number}};
}

Indexing parse_indexing(const JsonValue& entry, const Case& spec) {
  if (spec.extents.size() != 1) entry.at("extents").expect("1-D in an indirect case");
  Indexing indexing;
  if (const auto bytes = entry.find("index_bytes")) {
    indexing.index_bytes = bytes->integer(kPositive);
    if (indexing.index_bytes != 4 && indexing.index_bytes != 8) bytes->expect("4 or 8");
  }
  if (const auto order = entry.find("indices")) {
    indexing.order = order->choice<IndexOrder>({"random", "sorted", "clustered", "repeated"});
  }
  const bool ranges = spec.op == Op::gather_ranges;
  const JsonValue target = entry.at("target");
  indexing.target = target.integers(ranges ? exactly(1) : Bounds{1, kMaxRank}, kPositive);
  check_size(target, indexing.target, spec.record_size());
  if (indexing.index_bytes == 4 &&
      *std::max_element(indexing.target.begin(), indexing.target.end()) >
          std::int64_t{INT32_MAX} + 1) {
    target.refuse("has coordinates that overflow an index of 4 bytes");
  }
  if (ranges) {
    const JsonValue length = entry.at("max_length");
    indexing.max_length = length.integer(kPositive);
    if (indexing.max_length >= indexing.target[0]) length.expect("less than the target's extent");
  }
  if (spec.op == Op::scatter && indexing.order != IndexOrder::repeated &&
      product(indexing.target) < spec.extents[0]) {
    target.refuse(fmt::format("has {} points, too few for {} distinct indices",
                              product(indexing.target), spec.extents[0]));
  }
  return indexing;
}

/// A promise is made wherever it holds, unless the file withdraws it.
bool parse_promise(const std::optional<JsonValue>& value, bool holds, std::string_view why_not) {
  if (!value) return holds;
  if (value->boolean() && !holds) value->refuse(fmt::format("cannot be promised: {}", why_not));
  return value->boolean();
}

void parse_requests(const JsonValue& entry, Case& spec) {
  if (spec.requests == Requests::chain) {
    if (spec.op != Op::copy) entry.at("requests").refuse("can be a chain only for a copy");
    const JsonValue length = entry.at("chain_length");
    spec.chain_length = length.integer({1, kMaxChainLength});
    for (const Storage* storage : {&spec.source, &spec.destination}) {
      Point links = storage->box.extents;
      links.push_back(spec.chain_length);
      check_size(length, links, spec.record_size());
    }
  }
  const bool per_piece = spec.requests == Requests::per_piece;
  if (spec.op == Op::scatter) {
    const bool repeats = spec.indexing.order == IndexOrder::repeated;
    if (repeats && per_piece) {
      entry.at("requests").refuse("cannot be per_piece: repeated indices would race");
    }
    spec.unique = parse_promise(entry.find("unique"), !repeats, "the indices repeat");
  }
  if (spec.sums()) {
    spec.exclusive = parse_promise(entry.find("exclusive"), !(per_piece && spec.scatters()),
                                   "the requests add to the same target");
  }
}

std::vector<Route> parse_routes(const std::optional<JsonValue>& value) {
  if (!value) return {Route{.name = "host>host"}};
  std::vector<Route> routes;
  for (const JsonValue& item : value->items({1, kMaxRoutes})) {
    const std::optional<Route> route = parse_route(item.text());
    if (!route) item.expect(kRouteForm);
    for (const Route& earlier : routes) {
      if (earlier.name == route->name) item.refuse(fmt::format("repeats {}", route->name));
    }
    routes.push_back(*route);
  }
  return routes;
}

Case parse_case(const JsonValue& unnamed) {
  Case spec{.name = parse_label(unnamed.at("name")), .text = unnamed.dump()};
  const JsonValue entry = unnamed.called(fmt::format("case '{}'", spec.name));
  if (const auto op = entry.find("op")) {
    spec.op = op->choice<Op>(
        {"copy", "fill", "reduce", "gather", "scatter", "scatter_add", "gather_ranges"});
  }
  if (const auto requests = entry.find("requests")) {
    spec.requests = requests->choice<Requests>({"one", "per_piece", "chain"});
  }
  check_keys(entry, spec);

  if (const auto group = entry.find("group")) spec.group = parse_label(*group);
  parse_fields(entry, spec);
  const JsonValue extents = entry.at("extents");
  spec.extents = extents.integers({0, kMaxRank}, kNotNegative);
  check_size(extents, spec.extents, spec.record_size());
  if (spec.indirect()) spec.indexing = parse_indexing(entry, spec);
  const Point& target = spec.indexing.target;
  spec.source = parse_storage(entry.find("src"), spec.gathers() ? target : spec.extents, spec);
  spec.destination =
      parse_storage(entry.find("dst"), spec.scatters() ? target : spec.extents, spec);
  if (const auto pieces = entry.find("pieces")) spec.pieces = parse_pieces(*pieces, spec.extents);
  parse_requests(entry, spec);
  spec.routes = parse_routes(entry.find("routes"));
  return spec;
}

}  // namespace

std::string read_workload_file(const std::string& path) { return read_file(path, kMaxFileBytes); }

std::vector<Case> parse_workload(std::string_view text) {
  const JsonDocument document(text, "the workload", "case");
  std::vector<Case> cases;
  std::set<std::string> names;
  for (const JsonValue& item : document.root().items({0, kMaxCases})) {
    cases.push_back(parse_case(item.called(fmt::format("case {}", cases.size() + 1))));
    if (!names.insert(cases.back().name).second) {
      throw InputError("case {} repeats the name '{}'", cases.size(), cases.back().name);
    }
  }
  return cases;
}

}  // namespace ferry::harness
