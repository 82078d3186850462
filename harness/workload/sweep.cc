#include "harness/workload/sweep.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <numeric>

#include "harness/support/input_error.h"
#include "harness/support/random.h"

namespace ferry::harness {
namespace {

using Numbers = std::vector<std::int64_t>;

constexpr std::int64_t kKiB = 1024;
constexpr std::int64_t kMiB = 1024 * kKiB;
constexpr std::int64_t kGiB = 1024 * kMiB;
constexpr std::int64_t kMostArrayBytes = kGiB + kGiB / 8;
constexpr std::int64_t kMostPieces = std::int64_t{1} << 20;
constexpr std::int64_t kMostRequests = 10'000;
constexpr std::int64_t kMostIndices = std::int64_t{1} << 24;
constexpr std::int64_t kMostCandidates = 100'000;

int bits_of(std::int64_t number) {
  return static_cast<int>(std::bit_width(static_cast<std::uint64_t>(number)));
}

/// Draws one case, the same on every machine: in integers only, and never in two arguments of one
/// call, which have no set order.
class Draw {
 public:
  struct Kind {
    std::string_view group;
    void (Draw::*draw)();
    bool dense = true;
  };

  Draw(std::uint64_t seed, std::int64_t number)
      : random_(Random(Random(seed).next() + number).next()), kind_(pick_kind()), bytes_(size()) {}

  const Kind& kind() const { return kind_; }
  std::int64_t bytes() const { return bytes_; }
  /// The keys of the case, but for its name, group and routes.
  std::string keys() {
    (this->*kind_.draw)();
    return keys_;
  }

 private:
  Kind pick_kind() {
    const Kind transposes{"transpose", &Draw::transpose};
    const Kind strides{"strided", &Draw::strided};
    const Kind indirects{"indirect", &Draw::indirect, false};
    return pick<Kind>({{"contiguous", &Draw::contiguous},
                       strides,
                       strides,
                       transposes,
                       transposes,
                       transposes,
                       {"fields", &Draw::fields},
                       {"fill", &Draw::fill},
                       {"reduce", &Draw::reduce},
                       {"sparse", &Draw::sparse, false},
                       indirects,
                       indirects});
  }

  void contiguous() {
    one_field(element_size());
    set_extents(1);
    storage("src", {.misaligned = percent(50)});
    storage("dst", {.misaligned = percent(50)});
  }

  void strided() {
    one_field(element_size());
    set_extents(rank(2));
    const std::int64_t padded = between(1, 3);
    storage("src", {.padded = padded != 1, .misaligned = percent(20)});
    storage("dst", {.padded = padded != 2, .misaligned = percent(20)});
  }

  void transpose() {
    one_field(element_size());
    set_extents(rank(2));
    storage("src", {.padded = percent(20), .misaligned = percent(15)});
    storage("dst", {.padded = percent(20), .permuted = true, .misaligned = percent(15)});
  }

  void fields() {
    Numbers sizes(percent(50) ? 1 : between(2, 12));
    for (std::int64_t& size : sizes) size = percent(85) ? pick({1, 2, 4, 4, 8, 8}) : between(1, 32);
    const std::int64_t most = std::max<std::int64_t>(2, bytes_ / 64 / sizes[0]);
    set_fields(sizes, sizes.size() > 1 ? 1 : std::min(most, spread(2, percent(75) ? 32 : 2048)));
    set_extents(between(1, 3));
    const std::int64_t interleaved = between(0, 4);
    storage("src",
            {.padded = percent(25), .interleaved = interleaved >= 3, .misaligned = percent(10)});
    storage("dst", {.permuted = percent(10),
                    .interleaved = interleaved == 1 || interleaved == 2,
                    .misaligned = percent(10)});
  }

  void fill() {
    add("op", R"("fill")");
    one_field(element_size());
    set_extents(rank(1));
    storage("dst", {.padded = percent(60), .misaligned = percent(25)});
  }

  void reduce() {
    add("op", R"("reduce")");
    one_field(8 * pick({1, 1, 1, 2, 3}));
    set_extents(rank(1));
    storage("src", {.padded = percent(30), .permuted = percent(30)});
    storage("dst", {.padded = percent(40)});
  }

  void sparse() {
    const auto op = pick<std::string_view>({"copy", "copy", "copy", "fill", "reduce"});
    add("op", fmt::format(R"("{}")", op));
    const std::int64_t size = op == "reduce" ? 8 : element_size();
    set_fields({size}, pick({1, 1, 3}));
    const std::int64_t form = between(0, 5);
    set_extents(form < 4 ? 1 : form - 2, 3);
    const std::int64_t points = product(extents_);
    bool per_piece = false;
    if (form < 3) {
      const std::int64_t longest = std::clamp(spread(2, 4096), 1 + points / kMostPieces, points);
      add("pieces", fmt::format(R"({{"kind": "runs", "max_length": {}}})", longest));
    } else if (form == 3) {
      const std::int64_t length = 1 + points / spread(2, kMostRequests);
      add("pieces", fmt::format(R"({{"kind": "blocks", "length": {}}})", length));
      per_piece = true;
    } else if (form == 4) {
      const std::int64_t least = 1 + points / kMostPieces / 16;
      Numbers tile;
      for (const std::int64_t extent : extents_) {
        tile.push_back(std::min(1 + extent / 4, std::max(least, spread(2, 128))));
      }
      add("pieces", fmt::format(R"({{"kind": "tiles", "tile": {}}})", tile));
    } else {
      const std::int64_t thinnest = *std::min_element(extents_.begin(), extents_.end());
      const std::int64_t width = std::min(between(1, 4), thinnest / 2);
      add("pieces", fmt::format(R"({{"kind": "shell", "width": {}}})", width));
      per_piece = percent(50);
    }
    if (per_piece) add("requests", R"("per_piece")");
  }

  void indirect() {
    const auto op = pick<std::string_view>(
        {"gather", "gather", "gather", "scatter", "scatter", "scatter_add", "gather_ranges"});
    add("op", fmt::format(R"("{}")", op));
    const std::int64_t size = op == "scatter_add" ? 8 * pick({1, 1, 1, 3, 16}) : element_size();
    set_fields({size}, pick({1, 1, 1, 3}));
    const std::int64_t count = std::clamp<std::int64_t>(bytes_ / record_, 2, kMostIndices);
    add("extents", Numbers{count});
    add("index_bytes", pick({4, 8}));
    const std::int64_t most = std::min(kMostArrayBytes / record_, 4 * kMostIndices);
    const std::int64_t reach = std::min(most, 2 + count * spread(1, 64) / 8);

    if (op == "gather_ranges") {
      add("target", Numbers{reach});
      return add("max_length", std::min(reach - 1, spread(4, 1024)));
    }
    const auto order =
        pick<std::string_view>({"random", "random", "sorted", "clustered", "repeated"});
    add("indices", fmt::format(R"("{}")", order));
    Numbers target = split(reach, pick({1, 1, 1, 2, 3}), 1);
    if (op == "scatter" && order != "repeated") {
      if (product(target) < count) target = {count};
      if (percent(30)) add("unique", false);
    }
    add("target", target);
  }

  struct Style {
    bool padded = false;
    bool permuted = false;
    bool interleaved = false;
    bool misaligned = false;
  };

  void storage(std::string_view side, Style style) {
    std::vector<std::string> keys;
    if (style.padded) keys.push_back(padding());
    if (style.permuted && extents_.size() > 1) {
      Numbers order(extents_.size());
      std::iota(order.begin(), order.end(), 0);
      while (std::is_sorted(order.begin(), order.end())) shuffle(order);
      keys.push_back(fmt::format(R"("order": {})", order));
    }
    if (style.interleaved) keys.emplace_back(R"("interleaved": true)");
    if (style.misaligned) {
      const std::int64_t unit = percent(60) ? std::gcd(record_, 16) : 1;
      keys.push_back(fmt::format(R"("offset": {})", unit * between(1, 63)));
    }
    if (!keys.empty()) add(side, fmt::format("{{{}}}", fmt::join(keys, ", ")));
  }

  /// Ghost cells, rounded pitches and wide gaps, for as long as the array stays of a like size.
  std::string padding() {
    const std::int64_t most = std::min(4 * product(extents_), kMostArrayBytes / record_);
    Numbers lo(extents_.size());
    Numbers extents = extents_;
    for (std::size_t d = 0; d < extents.size(); ++d) {
      if (d > 0 && percent(50)) continue;
      const std::int64_t extent = extents[d];
      const std::int64_t extra = pick<std::int64_t>(
          {1, 2, 2, 6, (std::int64_t{1} << bits_of(extent)) - extent, between(1, 2 * extent)});
      if (product(extents) / extent * (extent + extra) > most) continue;
      extents[d] += extra;
      lo[d] = percent(50) ? -extra / 2 : 0;
    }
    return fmt::format(R"("lo": {}, "extents": {})", lo, extents);
  }

  void one_field(std::int64_t size) { set_fields({size}, 1); }
  void set_fields(const Numbers& sizes, std::int64_t repeat) {
    add("fields", sizes);
    if (repeat > 1) add("field_repeat", repeat);
    record_ = repeat * std::reduce(sizes.begin(), sizes.end());
  }

  void set_extents(std::int64_t dimensions, std::int64_t shortest = 2) {
    extents_ = split(bytes_ / record_, dimensions, shortest);
    add("extents", extents_);
  }

  /// Tiny, odd, power-of-two and other extents, with about `points` points in all.
  Numbers split(std::int64_t points, std::int64_t dimensions, std::int64_t shortest) {
    Numbers extents;
    for (std::int64_t left = dimensions; left > 1; --left) {
      const std::int64_t fair = std::int64_t{1} << (bits_of(points) / left);
      std::int64_t extent = spread(1 + fair / 3, 2 * fair);
      switch (between(0, 4)) {
        case 0: extent = between(2, 7); break;
        case 1:
        case 2: extent = std::int64_t{1} << (bits_of(extent) - 1); break;
        case 3: extent |= 1; break;
        default: break;
      }
      extents.push_back(std::max(shortest, std::min(extent, points >> (left - 1))));
      points /= extents.back();
    }
    extents.push_back(std::max(shortest, points));
    shuffle(extents);
    return extents;
  }

  std::int64_t rank(std::int64_t least) {
    const std::int64_t drawn = percent(70) ? between(least, 4) : between(5, 12);
    return std::max(least, std::min<std::int64_t>(drawn, bits_of(bytes_ / record_) - 1));
  }

  std::int64_t element_size() {
    if (percent(65)) return pick({1, 2, 4, 4, 8, 8, 16});
    return percent(60) ? pick({3, 6, 12, 24, 32, 48, 64, 128, 256}) : spread(1, 256);
  }

  /// Mostly the middle sizes, which are what task runtimes send.
  std::int64_t size() {
    if (percent(60)) return spread(64 * kKiB, 16 * kMiB);
    return percent(35) ? spread(kKiB, 64 * kKiB) : spread(16 * kMiB, kGiB);
  }

  std::int64_t between(std::int64_t least, std::int64_t most) {
    return least + random_.below(most - least + 1);
  }
  /// Like `between`, with each doubling about as likely as any other.
  std::int64_t spread(std::int64_t least, std::int64_t most) {
    if (least >= most) return most;
    const std::int64_t floor = least << between(0, bits_of((most - 1) / least) - 1);
    return between(floor, std::min(most, 2 * floor));
  }
  bool percent(std::int64_t chance) { return random_.below(100) < chance; }
  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[random_.below(std::ssize(choices))];
  }
  void shuffle(Numbers& numbers) {
    for (std::int64_t i = std::ssize(numbers) - 1; i > 0; --i) {
      std::swap(numbers[i], numbers[random_.below(i + 1)]);
    }
  }

  template <class Value>
  void add(std::string_view key, const Value& value) {
    keys_ += fmt::format(R"({}"{}": {})", keys_.empty() ? "" : ", ", key, value);
  }

  Random random_;
  Kind kind_;
  std::int64_t bytes_;
  std::int64_t record_ = 1;
  Numbers extents_;
  std::string keys_;
};

}  // namespace

Sweep draw_sweep(const SweepOptions& options, const Selection& selection) {
  std::vector<std::string> routes;
  for (const Route& route : parse_route_options(selection.routes)) routes.push_back(route.name);
  if (routes.empty()) routes = {"host>host", "device>device"};

  Sweep sweep;
  std::vector<std::string> entries;
  for (std::int64_t i = 0; i < kMostCandidates && std::ssize(entries) < options.count; ++i) {
    Draw draw(options.seed, i);
    const std::string group(draw.kind().group);
    const std::string name = fmt::format("{}_{}", group, i);
    if (!selection.takes(name, group) || (options.dense && !draw.kind().dense) ||
        draw.bytes() < options.least_bytes || draw.bytes() > options.most_bytes) {
      continue;
    }
    const std::string& shape = sweep.shapes[name] = draw.keys();
    entries.push_back(fmt::format(R"(  {{"name": "{}", "group": "{}", {}, "routes": {}}})", name,
                                  group, shape, routes));
  }
  if (entries.empty()) throw InputError("--sweep: no case meets the options");
  sweep.workload = fmt::format("[\n{}\n]\n", fmt::join(entries, ",\n"));
  return sweep;
}

}  // namespace ferry::harness
