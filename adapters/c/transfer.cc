#include "adapters/c/descriptors.h"

using namespace ferry;
using namespace ferry::c;

struct FerryPrepared {
  Prepared prepared;
};
struct FerryQueue {
  Engine& engine;
  Queue queue;
};
struct FerryProfile {
  std::shared_ptr<Profile> profile;
};

namespace {

static_assert(FERRY_SKIP_BAD_INDEX == static_cast<int>(BadIndex::skip) &&
              FERRY_ZERO_BAD_INDEX == static_cast<int>(BadIndex::zero));

Side side_of(const FerrySide& side, const char* name) {
  if ((side.view != nullptr) + (side.array != nullptr) + (side.value != nullptr) > 1) {
    throw Error(Code::invalid_argument,
                std::string("`") + name + "` has more than one of `view`, `array` and `value`");
  }
  if (side.view != nullptr) return side.view->side;
  if (side.array != nullptr) return view_of(*side.array);
  if (side.value != nullptr) return constant_bytes(bytes_of(side.value, side.value_size, "value"));
  return {};
}

Domain domain_of(const FerryTransfer& transfer) {
  if (transfer.box == nullptr)
    return transfer.domain != nullptr ? transfer.domain->domain : Domain();
  if (transfer.domain != nullptr) {
    throw Error(Code::invalid_argument, "both `domain` and `box` are set");
  }
  return box_of(*transfer.box);
}

std::shared_ptr<const LateRange> late_of(const FerryLateRange* range) {
  if (range == nullptr) return nullptr;
  const auto optional = [](const FerryView* view, const char* name) {
    return view != nullptr ? view_of(view, name) : View();
  };
  return late({.count = view_of(range->count, "count"),
               .from_offset = optional(range->from_offset, "from_offset"),
               .to_offset = optional(range->to_offset, "to_offset")});
}

std::shared_ptr<const Arrival> arrival_of(const FerryArrival* arrival) {
  return arrival != nullptr ? arrival->arrival : nullptr;
}

Transfer transfer_of(const FerryTransfer* transfer) {
  const FerryTransfer& given = need(transfer, "transfer");
  return {.from = side_of(given.from, "from"),
          .to = side_of(given.to, "to"),
          .domain = domain_of(given),
          .with = given.with != nullptr ? given.with->reduction : Reduction(),
          .after = events_of(given.after, given.after_count, "after"),
          .on_bad_index = choice(given.on_bad_index, BadIndex::zero, "on_bad_index"),
          .unique = given.unique,
          .exclusive = given.exclusive,
          .disjoint = given.disjoint,
          .priority = given.priority,
          .late = late_of(given.late),
          .profile = given.profile != nullptr ? given.profile->profile : nullptr,
          .arrival = arrival_of(given.arrival),
          .name = given.name != nullptr ? given.name : std::string_view()};
}

Post post_of(const FerryPost& given) {
  Post post{.after = events_of(given.after, given.after_count, "after"),
            .arrival = arrival_of(given.arrival)};
  const auto rebases = list(given.rebase, given.rebase_count, "rebase");
  post.rebase.reserve(rebases.size());
  for (const FerryRebase& rebase : rebases) {
    post.rebase.push_back({view_of(rebase.prepared, "prepared"), view_of(rebase.now, "now")});
  }
  return post;
}

/// An event for a descriptor that could not be read. Like any refusal it is announced, or the
/// receiver would wait for ever.
template <class Descriptor>
Event unreadable(Engine& engine, const Descriptor* descriptor) {
  FerryStatus why;
  report_current_exception(&why);
  UserEvent refusal;
  refusal.trigger({static_cast<Code>(why.code), why.message});
  if (descriptor == nullptr || descriptor->arrival == nullptr) return refusal;
  return engine.submit({.after = {refusal}, .arrival = arrival_of(descriptor->arrival)});
}

std::int64_t nanoseconds(Profile::Time time) {
  return std::chrono::nanoseconds(time.time_since_epoch()).count();
}

}  // namespace

FerryCode ferry_submit(FerryEngine* engine, const FerryTransfer* transfer, FerryEvent** event,
                       FerryStatus* status) {
  return start(event, status, [&] {
    Engine& runner = engine_of(engine);
    try {
      return runner.submit(transfer_of(transfer));
    } catch (...) {
      return unreadable(runner, transfer);
    }
  });
}

FerryCode ferry_explain(FerryEngine* engine, const FerryTransfer* transfer, char** text,
                        FerryStatus* status) {
  return give(text, "text", status,
              [&] { return text_of(engine_of(engine).explain(transfer_of(transfer))); });
}

FerryCode ferry_prepare(FerryEngine* engine, const FerryTransfer* transfers, size_t count,
                        FerryPrepared** prepared, FerryStatus* status) {
  return make(prepared, "prepared", status, [&] {
    std::vector<Transfer> all;
    for (const FerryTransfer& transfer : list(transfers, count, "transfers")) {
      all.push_back(transfer_of(&transfer));
    }
    return engine_of(engine).prepare(all);
  });
}

FerryCode ferry_post(FerryEngine* engine, const FerryPrepared* prepared, const FerryPost* post,
                     FerryEvent** event, FerryStatus* status) {
  return start(event, status, [&] {
    Engine& runner = engine_of(engine);
    try {
      return runner.post(need(prepared, "prepared").prepared,
                         post != nullptr ? post_of(*post) : Post());
    } catch (...) {
      return unreadable(runner, post);
    }
  });
}

void ferry_prepared_release(FerryPrepared* prepared) { delete prepared; }

FerryCode ferry_queue_create(FerryEngine* engine, bool blocking, FerryQueue** queue,
                             FerryStatus* status) {
  return give(queue, "queue", status, [&] {
    Engine& runner = engine_of(engine);
    return new FerryQueue{
        runner, Queue(runner, blocking ? Queue::Mode::blocking : Queue::Mode::asynchronous)};
  });
}

FerryCode ferry_queue_submit(FerryQueue* queue, const FerryTransfer* transfer, FerryEvent** event,
                             FerryStatus* status) {
  return start(event, status, [&] {
    FerryQueue& line = need(queue, "queue");
    try {
      return line.queue.submit(transfer_of(transfer));
    } catch (...) {
      Event refusal = unreadable(line.engine, transfer);
      line.queue.after(refusal);
      return refusal;
    }
  });
}

FerryCode ferry_queue_after(FerryQueue* queue, const FerryEvent* event, FerryStatus* status) {
  return guarded(status, [&] {
    FerryQueue& line = need(queue, "queue");
    try {
      line.queue.after(event_of(event));
    } catch (...) {
      // A null event is what a failed submit leaves, so what follows it must not run.
      line.queue.after(unreadable<FerryTransfer>(line.engine, nullptr));
      throw;
    }
  });
}

FerryCode ferry_queue_tail(const FerryQueue* queue, FerryEvent** event, FerryStatus* status) {
  return give(event, "event", status, [&] { return handle_to(need(queue, "queue").queue.tail()); });
}

FerryCode ferry_queue_wait(FerryQueue* queue, FerryStatus* status) {
  return guarded(status, [&] { return report(status, need(queue, "queue").queue.wait()); });
}

void ferry_queue_release(FerryQueue* queue) { delete queue; }

FerryCode ferry_profile_create(FerryProfile** profile, FerryStatus* status) {
  return make(profile, "profile", status, [] { return std::make_shared<Profile>(); });
}

FerryCode ferry_profile_info(const FerryProfile* profile, FerryProfileInfo* info,
                             FerryStatus* status) {
  return give(info, "info", status, [&] {
    const Profile& record = *need(profile, "profile").profile;
    return FerryProfileInfo{.submitted = nanoseconds(record.submitted),
                            .ready = nanoseconds(record.ready),
                            .started = nanoseconds(record.started),
                            .done = nanoseconds(record.done),
                            .bytes = record.bytes,
                            .route = record.route.c_str()};
  });
}

void ferry_profile_release(FerryProfile* profile) { delete profile; }
