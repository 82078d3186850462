#include "tests/channels/hip/rig.h"

#include <dlfcn.h>

#include <bit>
#include <random>
#include <thread>
#include <utility>

#include "channels/hip/route.h"
#include "ferry/driver.h"

namespace ferry::hip {
namespace {

const PluginTable& table() {
  void* library = dlopen(FERRY_HIP_PLUGIN_PATH, RTLD_NOW);
  if (library == nullptr) throw Error(Code::unsupported, "cannot load " FERRY_HIP_PLUGIN_PATH);
  return *reinterpret_cast<decltype(&ferry_plugin)>(dlsym(library, "ferry_plugin"))();
}

Driver& driver(Plugin& plugin, Memory memory) {
  return *static_cast<Driver*>(
      plugin.extension(memory == kPinned ? kDevice0 : memory, Driver::kName));
}

}  // namespace

Bytes random_bytes(std::size_t size, unsigned seed) {
  std::minstd_rand random(seed + 1);
  Bytes bytes(size);
  for (std::byte& value : bytes) value = static_cast<std::byte>(random() >> 8);
  return bytes;
}

Nest nest_of(std::int64_t element, std::vector<Axis> axes) {
  return {.from = {.slot = 0}, .to = {.slot = 1}, .element = element, .axes = std::move(axes)};
}

Step step_of(decltype(Step::shape) shape, Memory from, Memory to) {
  Step step{.shape = std::move(shape), .from = from, .to = to};
  const Points* points = points_of(step);
  for (const Nest& nest : nests_of(step)) {
    step.bytes += nest.bytes() * (points != nullptr ? points->count : 1);
  }
  step.transfer_bytes = step.bytes;
  return step;
}

Step copy_step(Memory from, Memory to, std::int64_t bytes) {
  return step_of(Pairs{.nests = {nest_of(bytes)}}, from, to);
}

Step gather_step(Memory memory, std::int64_t count, std::int64_t target) {
  auto patches = std::make_shared<Target>();
  patches->rank = 1;
  patches->patches.push_back({.bounds = {.lo = {0}, .extents = {target}}, .strides = {8}});
  patches->tree = {.rank = 1, .words = {0, target, 1, 0}};
  Indirect gather{.points = {.count = count}, .nest = nest_of(8), .counts_bad = true};
  gather.nest.to_walk.per_point = 8;
  gather.gather.emplace();
  gather.gather->index.slot = 2;
  gather.gather->memory = memory;
  gather.gather->walk.per_point = 8;
  gather.gather->target = patches;
  return step_of(std::move(gather), memory, memory);
}

Rig::Rig(EngineOptions options)
    : before_(emulation::resources()),
      options_(std::move(options)),
      plugin_(table().create({.options = &options_, .first_memory = kPinned.id})),
      channels_(plugin_->channels({})) {}

Rig::~Rig() {
  channels_.clear();
  for (const auto& [memory, address, size] : allocations_) plugin_->free(memory, address, size);
  plugin_.reset();
  emulation::reset();
  EXPECT_EQ(emulation::resources(), before_) << "something leaked";
}

std::byte* Rig::allocate(Memory memory, const Bytes& contents) {
  void* address = plugin_->allocate(memory, contents.size());
  allocations_.emplace_back(memory, address, contents.size());
  driver(*plugin_, memory).copy(address, contents.data(), contents.size());
  return static_cast<std::byte*>(address);
}

Bytes Rig::read(const std::byte* address, std::size_t size) {
  Bytes bytes(size);
  driver(*plugin_, plugin_->identify(address).value_or(kPinned)).copy(bytes.data(), address, size);
  return bytes;
}

Task& Rig::add(Step step, std::array<std::byte*, 3> bases, bool ordered) {
  Job& job = jobs_.emplace_back(Job{std::move(step), bases, {}});
  job.task.step = &job.step;
  job.task.bases = job.bases.data();
  job.task.ordered = ordered;
  batch_.push_back(&job.task);
  submitted_.reserve(std::bit_ceil(jobs_.size()));
  finished_.reserve(submitted_.capacity());
  return job.task;
}

void Rig::submit(std::size_t device, bool urgent) {
  channel(device).accept(batch_, urgent);
  submitted_.insert(submitted_.end(), batch_.begin(), batch_.end());
  batch_.clear();
}

void Rig::finish(std::size_t device) {
  while (progress(device) != Activity::idle) std::this_thread::yield();
  EXPECT_EQ(finished_, submitted_);
  finished_.clear();
  submitted_.clear();
}

std::uint64_t Rig::run(std::size_t device) {
  const std::uint64_t before = channel(device).commands();
  const std::vector<Task*> tasks = batch_;
  submit(device);
  finish(device);
  for (const Task* task : tasks) EXPECT_TRUE(task->status.ok()) << task->status.message();
  return channel(device).commands() - before;
}

}  // namespace ferry::hip
