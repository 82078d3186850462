// Preconditions, callbacks, failure, and a queue.

#include <vector>

#include "examples/expect.h"
#include "ferry/ferry.h"

int main() {
  ferry::Engine engine;
  std::vector<int> values{1, 2, 3, 4};
  const auto all = ferry::view(values.data(), ferry::row_major(4));
  const auto left = all.slice({0, 2});
  const auto right = all.slice({2, 4});

  ferry::UserEvent produced;
  const ferry::Event copied = engine.copy({.from = left, .to = right, .after = {produced}});
  copied.then([](const ferry::Status& status) { std::cout << status.message() << '\n'; });
  produced.fail("the producer ran out of input");
  expect(!copied.wait().ok() && values[2] == 3, "a transfer behind a failure does not run");

  const ferry::Status refused = engine.copy({.from = all, .to = left}).wait();
  expect(refused.code() == ferry::Code::invalid_argument, refused.message().c_str());

  ferry::Queue queue(engine);
  queue.submit({.from = left, .to = right});
  queue.submit({.from = ferry::constant(0), .to = left});
  queue.wait().check();
  expect(values == std::vector{0, 0, 1, 2}, "a queue keeps its order");
}
