// Times copies through Realm's call, and through Ferry's own on the same instances.
// It takes Realm's flags; with -ferry:off, the first column is Realm without the module.

#include <realm.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstring>
#include <memory>
#include <vector>

#include "ferry/ferry.h"

namespace {

using Space = Realm::IndexSpace<2>;

struct Case {
  const char* name;
  int side;  ///< Of a square of doubles.
  bool transposed = false;
  int tile = 0;  ///< If not 0, only every other tile of this side moves, in each dimension.
};

template <class Call>
double median_microseconds(Call call) {
  using Clock = std::chrono::steady_clock;
  std::vector<std::chrono::duration<double, std::micro>> times;
  for (const auto end = Clock::now() + std::chrono::milliseconds(150);
       times.size() < 5 || Clock::now() < end;) {
    const auto start = Clock::now();
    call();
    times.emplace_back(Clock::now() - start);
  }
  std::ranges::sort(times);
  return times[times.size() / 2].count();
}

/// One instance, as each library names it.
struct Square {
  Square(const Space& space, int side, bool transposed) : fields(1) {
    const Realm::Memory memory = Realm::Machine::MemoryQuery(Realm::Machine::get_machine())
                                     .only_kind(Realm::Memory::SYSTEM_MEM)
                                     .has_capacity(1)
                                     .first();
    const std::array order = transposed ? std::array{1, 0} : std::array{0, 1};
    const std::unique_ptr<Realm::InstanceLayoutGeneric> layout(
        Realm::InstanceLayoutGeneric::choose_instance_layout<2, int>(
            space, {std::vector{sizeof(double)}, 0}, order.data()));
    Realm::RegionInstance::create_instance(instance, memory, *layout, {}).wait();
    fields[0].set_field(instance, 0, sizeof(double));
    auto* values = static_cast<double*>(instance.pointer_untyped(0, layout->bytes_used));
    std::memset(values, 0, layout->bytes_used);
    view = ferry::view(values,
                       transposed ? ferry::row_major(side, side) : ferry::column_major(side, side));
  }
  ~Square() { instance.destroy(); }
  Square(const Square&) = delete;
  Square& operator=(const Square&) = delete;

  Realm::RegionInstance instance;
  std::vector<Realm::CopySrcDstField> fields;
  ferry::View view;
};

void time(ferry::Engine& engine, const Case& one) {
  Space space(Realm::Rect<2>({0, 0}, {one.side - 1, one.side - 1}));
  const Square from(space, one.side, false);
  const Square to(space, one.side, one.transposed);
  ferry::Domain domain;
  if (one.tile != 0) {
    std::vector<Realm::Rect<2>> rects;
    std::vector<ferry::Box> boxes;
    for (int y = 0; y < one.side; y += 2 * one.tile) {
      for (int x = 0; x < one.side; x += 2 * one.tile) {
        rects.emplace_back(Realm::Point<2>(x, y),
                           Realm::Point<2>(x + one.tile - 1, y + one.tile - 1));
        boxes.push_back({{x, y}, {one.tile, one.tile}});
      }
    }
    space = Space(rects, true);
    space.make_valid().wait();
    domain = ferry::Domain(boxes);
  }
  const double through_realm =
      median_microseconds([&] { space.copy(from.fields, to.fields, {}).wait(); });
  const double direct = median_microseconds(
      [&] { engine.copy({.from = from.view, .to = to.view, .domain = domain}).wait().check(); });
  std::printf("%-22s %12.2f %12.2f\n", one.name, through_realm, direct);
  space.destroy();
}

}  // namespace

int main(int argc, char** argv) {
  Realm::Runtime runtime;
  runtime.init(&argc, &argv);
  ferry::Engine engine({.devices = std::vector<int>()});
  std::printf("%-22s %12s %12s\n", "microseconds", "Realm's call", "Ferry's call");
  for (const Case& one :
       {Case{"copy, 2 KiB", 16}, Case{"copy, 128 KiB", 128}, Case{"copy, 2 MiB", 512},
        Case{"copy, 128 MiB", 4096}, Case{"transpose, 2 KiB", 16, true},
        Case{"transpose, 2 MiB", 512, true}, Case{"transpose, 128 MiB", 4096, true},
        Case{"16 tiles", 32, false, 4}, Case{"4,096 tiles", 2048, false, 16}}) {
    time(engine, one);
  }
  runtime.shutdown();
  return runtime.wait_for_shutdown();
}
