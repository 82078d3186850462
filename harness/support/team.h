#pragma once

#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace ferry::harness {

std::vector<int> allowed_cpus();
/// Binds the calling thread. Where the system refuses, it still does its work, only less steadily.
void pin_to(int cpu);

/// One thread pinned to each CPU that the process may use. They sleep between jobs, and so does
/// the caller during one. Jobs must not throw.
class Team {
 public:
  Team();
  ~Team();
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;

  std::size_t size() const { return threads_.size(); }
  /// Calls `job` once on every thread, with that thread's number.
  void run(const std::function<void(std::size_t member)>& job);
  /// Shares out the numbers below `count`, in ranges that start at multiples of `grain`.
  void share(std::int64_t count, std::int64_t grain,
             const std::function<void(std::int64_t begin, std::int64_t end)>& job);

 private:
  void serve(std::size_t member);

  std::mutex mutex_;
  std::condition_variable started_;
  std::condition_variable finished_;
  const std::function<void(std::size_t)>* job_ = nullptr;  ///< Null tells the threads to end.
  std::uint64_t round_ = 0;
  std::size_t working_ = 0;
  std::vector<std::jthread> threads_;
};

}  // namespace ferry::harness
