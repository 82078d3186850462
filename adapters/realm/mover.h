#pragma once

#include <realm/logging.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "adapters/realm/reader.h"
#include "adapters/realm/request.h"
#include "ferry/realm.h"

namespace ferry::realm {

/// Runs Realm's requests as Ferry's transfers, and tells Realm what became of them. Thread-safe.
class Mover {
 public:
  Mover(Engine& engine, const Memories& memories, Realm::Logger& log)
      : engine_(engine), reader_(memories), log_(log) {}

  /// Starts the requests of one operation, and does not wait.
  void start(std::vector<Request> requests);
  Counters counters() const;

 private:
  /// The requests that one transfer does, and the move of each.
  struct Group {
    std::vector<Request> requests;
    std::vector<Move> moves;
  };

  std::vector<Group> join(std::vector<Request> requests, const Domain& domain);
  void submit(Group group, const Domain& domain);
  void conclude(std::span<const Request> requests, std::uint64_t bytes, const Status& status);
  /// False if Realm has no channel for it.
  bool hand_back(const Request& request, std::string_view why);
  /// Hands the requests back to Realm, or else stops the program.
  void fail(std::span<const Request> requests, const Status& status);

  Engine& engine_;
  Reader reader_;
  Realm::Logger& log_;
  std::array<std::atomic<std::uint64_t>, kKindNames.size()> moved_{};
  std::atomic<std::uint64_t> bytes_ = 0;
  std::atomic<std::uint64_t> handed_back_ = 0;
};

}  // namespace ferry::realm
