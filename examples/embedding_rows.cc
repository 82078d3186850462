// Looks up a batch of tokens in an embedding table, with zeros for the padding token.

#include <cstdint>
#include <numeric>
#include <vector>

#include "examples/expect.h"
#include "ferry/ferry.h"

int main() {
  ferry::Engine engine;
  const ferry::Memory memory = engine.device_count() > 0 ? engine.device(0) : ferry::Engine::host();
  std::vector<float> weights(std::size_t{1000} * 64);
  std::iota(weights.begin(), weights.end(), 0.0F);
  const auto table = engine.allocate<float>(memory, ferry::row_major(1000, 64));
  const ferry::Event loaded =
      engine.copy({.from = ferry::view(weights.data(), ferry::row_major(1000, 64)), .to = table});

  const std::vector<std::int64_t> tokens{5, 999, 5, 17, 3, -1};
  std::vector<float> batch(tokens.size() * 64, 1);
  engine
      .copy({.from = table.at(ferry::view(tokens.data(), ferry::row_major(2, 3))),
             .to = ferry::view(batch.data(), ferry::row_major(2, 3, 64)),
             .after = {loaded},
             .on_bad_index = ferry::BadIndex::zero})
      .wait()
      .check();
  expect(batch[64] == 999 * 64 && batch[130] == 5 * 64 + 2, "each token gets its row");
  expect(batch.back() == 0, "and the padding token gets zeros");
}
