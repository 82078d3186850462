// Rows, ranges, chained indices, bad indices, and a count that is known only later.

#include <vector>

#include "examples/expect.h"
#include "ferry/ferry.h"

int main() {
  ferry::Engine engine;
  const std::vector<int> values{10, 11, 20, 21, 30, 31};
  std::vector<int> result(4);
  const auto table = ferry::view(values.data(), ferry::row_major(3, 2));
  const auto flat = ferry::view(values.data(), ferry::row_major(6));
  const auto out = ferry::view(result.data(), ferry::row_major(4));

  engine
      .copy({.from = table.at(ferry::index_list({2, 0})),
             .to = ferry::view(result.data(), ferry::row_major(2, 2))})
      .wait()
      .check();
  expect(result == std::vector{30, 31, 10, 11}, "rows move whole");

  const std::vector<std::array<int, 2>> ranges{{5, 5}, {1, 3}};
  engine.copy({.from = flat.at_ranges(ferry::index_list(ranges), 4), .to = out}).wait().check();
  expect(result == std::vector{31, 11, 20, 21}, "ranges include both ends");

  const std::vector<int> owners{4, 2};
  const auto owner_of = ferry::view(owners.data(), ferry::row_major(2));
  ferry::Transfer chained{.from = flat.at(owner_of.at(ferry::index_list({1, 0, 7, 1}))), .to = out};
  const ferry::Status status = engine.copy(chained).wait();
  expect(status.code() == ferry::Code::bad_index, status.message().c_str());
  chained.on_bad_index = ferry::BadIndex::zero;
  engine.copy(chained).wait().check();
  expect(result == std::vector{20, 30, 0, 20}, "on request, a bad index reads zeros");

  int selected = 0;
  ferry::UserEvent counted;
  const ferry::Event moved =
      engine.copy({.from = flat,
                   .to = out,
                   .after = {counted},
                   .late = ferry::late({.count = ferry::view(&selected, ferry::Shape())})});
  selected = 2;
  counted.trigger();
  moved.wait().check();
  expect(result == std::vector{10, 11, 0, 20}, "the count is read after the precondition");
}
