#pragma once

#include "ferry/file.h"
#include "tests/channels/file/scratch_file.h"
#include "tests/channels/file/system_calls.h"
#include "tests/conformance/fixture.h"

namespace ferry::test {

using conformance::Bytes;
using conformance::counting;
using conformance::distinct_bytes;
using conformance::kUntouched;

class WithFile : public testing::Test {
 public:
  /// The scratch file with these bytes, open for writing.
  Buffer holding(const Bytes& bytes) {
    scratch.write(std::as_bytes(std::span(bytes)));
    return open_file(engine, scratch.path(), Access::read_write);
  }
  Status run(const Transfer& transfer) { return engine.submit(transfer).wait(); }

  ScratchFile scratch;
  Engine engine{host_options()};
};

template <class T>
View whole(std::vector<T>& values) {
  return view(values.data(), column_major(values.size()));
}

}  // namespace ferry::test
