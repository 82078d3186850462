// An engine with no threads, driven by the loop of the runtime that embeds it.

#include <atomic>
#include <vector>

#include "examples/expect.h"
#include "ferry/ferry.h"

int main() {
  std::atomic<bool> has_work = false;
  ferry::Engine engine({.wake = [&] { has_work = true; }});

  std::vector<float> values(1 << 22);
  const auto profile = std::make_shared<ferry::Profile>();
  const ferry::Event filled =
      engine.fill({.from = ferry::constant(1.0F),
                   .to = ferry::view(values.data(), ferry::row_major(values.size())),
                   .profile = profile});
  while (!filled.done()) {
    if (has_work.exchange(false) && engine.progress()) has_work = true;
    // The runtime's own tasks would run here.
  }
  filled.wait().check();
  expect(values.back() == 1 && profile->bytes == 16 << 20, "the fill ran on this thread");
}
