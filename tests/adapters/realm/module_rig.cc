#include "tests/adapters/realm/module_rig.h"

#include <realm/mem_impl.h>
#include <realm/module.h>
#include <realm/runtime_impl.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <numeric>
#include <random>

namespace ferry::realm::test {
namespace {

constexpr const char* kPlugin = "libferry-hip-emulated.so";

/// Adds the memories that Realm's module for a GPU would, and like it frees them before the
/// channels are deleted.
class EmulatedMemory : public Realm::Module {
 public:
  EmulatedMemory() : Module("emulated memory") {}
  static Realm::ModuleConfig* create_module_config(Realm::RuntimeImpl*) { return nullptr; }
  static Realm::Module* create_module(Realm::RuntimeImpl*) { return new EmulatedMemory(); }

  void create_memories(Realm::RuntimeImpl* runtime) override {
    const auto add = [&](Realm::Memory::Kind kind, const Buffer& bytes) {
      runtime->add_memory(new Realm::LocalCPUMemory(runtime->next_local_memory_id(), bytes.size(),
                                                    -1, kind, bytes.data()));
    };
    add(Realm::Memory::REGDMA_MEM, Buffer::adopt({registered_.data(), [](void*) {}}, kBytes));
    add(Realm::Memory::Z_COPY_MEM, zero_copy_);
    add(Realm::Memory::GPU_FB_MEM, frame_buffer_);
    add(Realm::Memory::GPU_DYNAMIC_MEM, Buffer());
  }

  /// This comes after Ferry's, as that of a static Realm's module does.
  void create_dma_channels(Realm::RuntimeImpl* /*runtime*/) override {
    pinned_ = driver_.pin(registered_.data(), kBytes);
  }

 private:
  static constexpr std::size_t kBytes = 1 << 20;

  Engine driver_{{.devices = std::vector{kRealmsDevice},
                  .plugins = std::vector<std::string>{kPlugin},
                  .wake = [] {}}};
  std::vector<char> registered_ = std::vector<char>(kBytes);
  Buffer pinned_;
  Buffer zero_copy_ = driver_.allocate<char>(driver_.pinned(), row_major(kBytes));
  Buffer frame_buffer_ = driver_.allocate<char>(driver_.device(0), row_major(kBytes));
};
Realm::ModuleRegistrar::StaticRegistration<EmulatedMemory> registration;

Realm::Memory first_memory(Realm::Memory::Kind kind) {
  const std::vector<Realm::MemoryImpl*>& all = Realm::get_runtime()->nodes[0].memories;
  return (*std::ranges::find(all, kind, &Realm::MemoryImpl::lowlevel_kind))->me;
}

void check_profile(const void* data, std::size_t size, const void*, std::size_t, Realm::Processor) {
  using namespace Realm::ProfilingMeasurements;
  const Realm::ProfilingResponse response(data, size);
  OperationTimeline times;
  OperationCopyInfo info;
  const bool sound = response.get_measurement(times) && response.get_measurement(info) &&
                     times.is_valid() && times.start_time <= times.complete_time &&
                     info.inst_info.size() == 1 && info.inst_info[0].num_hops == 1;
  Realm::UserEvent reported;
  std::memcpy(&reported, response.user_data(), sizeof reported);
  sound ? reported.trigger() : reported.cancel();
}

std::unique_ptr<Realm::InstanceLayoutGeneric> layout_of(const Space2& space,
                                                        const std::vector<std::size_t>& sizes,
                                                        Order order, Packing packing) {
  std::vector<Realm::FieldID> ids(sizes.size());
  std::iota(ids.begin(), ids.end(), 0);
  const std::array dimensions = order == Order::columns ? std::array{0, 1} : std::array{1, 0};
  // A sparse space gets a piece for each of its boxes.
  std::vector<Rect2> pieces;
  for (Realm::IndexSpaceIterator<2> box(space); box.valid; box.step()) pieces.push_back(box.rect);
  return std::unique_ptr<Realm::InstanceLayoutGeneric>(
      Realm::InstanceLayoutGeneric::choose_instance_layout<2, int>(
          space, pieces, {ids, sizes, packing == Packing::records ? 1U : 0U}, dimensions.data()));
}

}  // namespace

Placed::Placed(const Realm::InstanceLayoutGeneric& layout, Place place) {
  constexpr std::array kKinds{Realm::Memory::SYSTEM_MEM, Realm::Memory::REGDMA_MEM,
                              Realm::Memory::Z_COPY_MEM, Realm::Memory::GPU_FB_MEM,
                              Realm::Memory::GPU_DYNAMIC_MEM};
  const Realm::Memory memory = first_memory(kKinds[static_cast<std::size_t>(place)]);
  if (place != Place::emulated_device) {
    Realm::RegionInstance::create_instance(instance_, memory, layout, {}).wait();
    return;
  }
  storage_ = engine().allocate<char>(engine().device(0), row_major(layout.bytes_used));
  Realm::RegionInstance::create_external_instance(
      instance_, memory, layout, Realm::ExternalMemoryResource(storage_.data(), storage_.size()),
      {})
      .wait();
}

Grid::Grid(const Space2& space, std::vector<std::size_t> sizes, Order order, Packing packing,
           Place place)
    : Placed(*layout_of(space, sizes, order, packing), place), sizes_(std::move(sizes)) {
  if (place != Place::host) return;
  const std::size_t size = instance().get_layout()->bytes_used;
  std::mt19937 random(instance().id);
  std::generate_n(static_cast<char*>(instance().pointer_untyped(0, size)), size,
                  [&] { return static_cast<char>(random() % 64); });
}

Fields Grid::fields() const {
  Fields all(sizes_.size());
  for (std::size_t i = 0; i < all.size(); ++i) all[i].set_field(instance(), i, sizes_[i]);
  return all;
}

std::vector<std::byte> Grid::operator[](const Point2& point) const {
  const auto& layout = static_cast<const Realm::InstanceLayout<2>&>(*instance().get_layout());
  std::vector<std::byte> bytes;
  for (std::size_t i = 0; i < sizes_.size(); ++i) {
    const auto* field = static_cast<const std::byte*>(
        instance().pointer_untyped(layout.calculate_offset(point, i), sizes_[i]));
    bytes.insert(bytes.end(), field, field + sizes_[i]);
  }
  return bytes;
}

std::vector<Point2> points_of(const Space2& space) {
  std::vector<Point2> points;
  for (Realm::IndexSpaceIterator<2> box(space); box.valid; box.step()) {
    for (Realm::PointInRectIterator<2> point(box.rect); point.valid; point.step()) {
      points.push_back(point.p);
    }
  }
  return points;
}

std::size_t differences(const Grid& a, const Grid& b, const Space2& space) {
  return std::ranges::count_if(points_of(space), [&](const Point2& p) { return a[p] != b[p]; });
}

void ModuleTest::SetUpTestSuite() {
  std::vector<std::string> flags{"-ferry:plugin", kPlugin, "-ll:csize", "64",
                                 "-ll:bgwork",    "2",     "-logfile",  "stderr"};
  Realm::Runtime runtime;
  ASSERT_TRUE(runtime.network_init(nullptr, nullptr) && runtime.create_configs(0, nullptr));
  ASSERT_TRUE(runtime.configure_from_command_line(flags));
  runtime.start();
  runtime.register_reduction<ScaledSum>(kScaledSum);
  runtime.register_task(kProfileTask, check_profile);
}

void ModuleTest::TearDownTestSuite() {
  Realm::Runtime::get_runtime().shutdown();
  Realm::Runtime::get_runtime().wait_for_shutdown();
}

ModuleTest::Counts ModuleTest::counts() const {
  const Counters now = counters();
  return {now.copies - before_.copies,         now.fills - before_.fills,
          now.reductions - before_.reductions, now.gathers - before_.gathers,
          now.scatters - before_.scatters,     now.handed_back - before_.handed_back};
}

}  // namespace ferry::realm::test
