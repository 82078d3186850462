#include "adapters/c/descriptors.h"

using namespace ferry;
using namespace ferry::c;

struct FerryTask {
  std::function<void()> run;
};

namespace {

static_assert(FERRY_DEVICE_MEMORY == static_cast<int>(MemoryKind::device) &&
              FERRY_REMOTE_MEMORY == static_cast<int>(MemoryKind::remote));

void set_unless_zero(std::size_t& option, std::size_t value) {
  if (value != 0) option = value;
}

NetworkOptions network_of(const FerryNetworkOptions& given) {
  NetworkOptions network;
  if (given.provider != nullptr) network.provider = given.provider;
  if (given.interface != nullptr) network.interface = given.interface;
  if (given.deadline_milliseconds != 0) {
    network.deadline = std::chrono::milliseconds(given.deadline_milliseconds);
  }
  set_unless_zero(network.message_bytes, given.message_bytes);
  return network;
}

void set_lists(EngineOptions& options, const FerryOptions& given) {
  const auto cores = list(given.cores, given.core_count, "cores");
  options.cores.assign(cores.begin(), cores.end());
  const auto devices = list(given.devices, given.device_count, "devices");
  if (given.devices != nullptr) options.devices.emplace(devices.begin(), devices.end());
  if (given.plugins != nullptr) options.plugins.emplace();
  for (const char* name : list(given.plugins, given.plugin_count, "plugins")) {
    options.plugins->emplace_back(&need(name, "plugins[]"));
  }
}

void set_functions(EngineOptions& options, const FerryOptions& given) {
  void* context = given.context;
  if (const auto wake = given.wake) options.wake = [=] { wake(context); };
  if (const auto run = given.run_callback) {
    options.run_callback = [=](std::function<void()> task) {
      run(context, new FerryTask{std::move(task)});
    };
  }
  if (const auto callback = given.on_unseen_failure) {
    options.on_unseen_failure = [=](const Status& failure) { tell(callback, context, failure); };
  }
  if (const auto allocate = given.allocate_scratch) {
    options.scratch.allocate = [=](const MemoryInfo& info, std::size_t size) {
      return allocate(context, {info.memory.id}, size);
    };
  }
  if (const auto release = given.free_scratch) {
    options.scratch.free = [=](const MemoryInfo& info, void* address, std::size_t size) {
      release(context, {info.memory.id}, address, size);
    };
  }
}

EngineOptions options_of(const FerryOptions& given) {
  EngineOptions options{.peer_access = !given.no_peer_access};
  set_lists(options, given);
  if (given.network != nullptr) options.network = network_of(*given.network);
  set_unless_zero(options.staging_bytes, given.staging_bytes);
  set_unless_zero(options.snapshot_bytes, given.snapshot_bytes);
  set_unless_zero(options.max_in_flight, given.max_in_flight);
  set_unless_zero(options.traced_transfers, given.traced_transfers);
  set_functions(options, given);
  return options;
}

/// Gives the memory that `find` picks in an engine.
template <class Find>
FerryCode give_memory(const FerryEngine* engine, FerryMemory* memory, FerryStatus* status,
                      Find find) {
  return give(memory, "memory", status,
              [&] { return FerryMemory{find(need(engine, "engine").engine).id}; });
}

}  // namespace

FerryEngine::FerryEngine(EngineOptions options) : engine(std::move(options)) {
  reports = engine.channels();
  for (const MemoryInfo& info : engine.memories()) {
    memories.push_back({.memory = {info.memory.id},
                        .kind = static_cast<FerryMemoryKind>(info.kind),
                        .name = info.name.c_str(),
                        .description = info.description.c_str(),
                        .bytes = info.bytes,
                        .number = info.number.value_or(-1)});
  }
  for (const ChannelReport& channel : reports) {
    channels.push_back({channel.name.c_str(), channel.description.c_str(), channel.cpus.data(),
                        channel.cpus.size()});
  }
  for (const std::string& note : engine.notes()) notes.push_back(note.c_str());
}

Engine& ferry::c::engine_of(FerryEngine* engine) { return need(engine, "engine").engine; }

char* ferry::c::text_of(const std::string& text) {
  auto* copy = new char[text.size() + 1];
  std::memcpy(copy, text.c_str(), text.size() + 1);
  return copy;
}

void ferry_text_release(char* text) { delete[] text; }

FerryCode ferry_engine_create(const FerryOptions* options, FerryEngine** engine,
                              FerryStatus* status) {
  return give(engine, "engine", status, [&] {
    return new FerryEngine(options != nullptr ? options_of(*options) : EngineOptions());
  });
}

void ferry_engine_release(FerryEngine* engine) { delete engine; }

FerryCode ferry_engine_progress(FerryEngine* engine, bool* again, FerryStatus* status) {
  return give(again, "again", status, [&] { return engine_of(engine).progress(); });
}

FerryCode ferry_task_run(FerryTask* task, FerryStatus* status) {
  return guarded(status, [&] { std::unique_ptr<FerryTask>(&need(task, "task"))->run(); });
}

FerryCode ferry_engine_room(FerryEngine* engine, FerryEvent** event, FerryStatus* status) {
  return give(event, "event", status, [&] { return handle_to(engine_of(engine).room()); });
}

FerryCode ferry_engine_trace(const FerryEngine* engine, char** text, FerryStatus* status) {
  return give(text, "text", status, [&] { return text_of(need(engine, "engine").engine.trace()); });
}

FerryCode ferry_engine_allocate(FerryEngine* engine, FerryMemory memory, const FerryLayout* layout,
                                FerryScalar scalar, FerryBuffer** buffer, FerryStatus* status) {
  return make(buffer, "buffer", status, [&] {
    return engine_of(engine).allocate({memory.id}, need(layout, "layout").layout,
                                      scalar_of(scalar));
  });
}

FerryCode ferry_engine_pin(FerryEngine* engine, void* address, size_t size, FerryBuffer** buffer,
                           FerryStatus* status) {
  return make(buffer, "buffer", status, [&] {
    if (address == nullptr) refuse_null("address");
    return engine_of(engine).pin(address, size);
  });
}

FerryCode ferry_engine_locate(const FerryEngine* engine, const void* address, FerryMemory* memory,
                              FerryStatus* status) {
  return give_memory(engine, memory, status, [&](const Engine& in) { return in.locate(address); });
}

FerryCode ferry_engine_device(const FerryEngine* engine, size_t index, FerryMemory* memory,
                              FerryStatus* status) {
  return give_memory(engine, memory, status, [&](const Engine& in) { return in.device(index); });
}

FerryCode ferry_engine_pinned(const FerryEngine* engine, FerryMemory* memory, FerryStatus* status) {
  return give_memory(engine, memory, status, [&](const Engine& in) { return in.pinned(); });
}

FerryCode ferry_engine_numa_node(const FerryEngine* engine, int number, FerryMemory* memory,
                                 FerryStatus* status) {
  return give_memory(engine, memory, status,
                     [&](const Engine& in) { return in.numa_node(number); });
}

FerryCode ferry_engine_info(const FerryEngine* engine, FerryEngineInfo* info, FerryStatus* status) {
  return give(info, "info", status, [&] {
    const FerryEngine& found = need(engine, "engine");
    return FerryEngineInfo{.memories = found.memories.data(),
                           .memory_count = found.memories.size(),
                           .device_count = found.engine.device_count(),
                           .channels = found.channels.data(),
                           .channel_count = found.channels.size(),
                           .notes = found.notes.data(),
                           .note_count = found.notes.size()};
  });
}

FerryCode ferry_engine_commands(const FerryEngine* engine, size_t channel, uint64_t* commands,
                                FerryStatus* status) {
  return give(commands, "commands", status, [&] {
    const std::vector<ChannelReport> reports = need(engine, "engine").engine.channels();
    if (channel >= reports.size()) {
      throw Error(Code::invalid_argument, "there is no channel " + std::to_string(channel) +
                                              ": the engine has " + std::to_string(reports.size()));
    }
    return reports[channel].commands;
  });
}
