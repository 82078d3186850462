// The worlds that need no GPU.

#include "ferry/file.h"
#include "tests/channels/file/scratch_file.h"
#include "tests/model/world.h"
#include "tests/support/engines.h"

namespace ferry::model {
namespace {

Expanse file_expanse(Engine& engine) {
  const auto file = std::make_shared<test::ScratchFile>();
  return {
      create_file(engine, file->path(), Expanse::kSize, Space::sparse),
      [file](std::int64_t offset, std::span<const std::byte> bytes) { file->write(bytes, offset); },
      [file](std::int64_t offset, std::span<std::byte> bytes) { file->read(bytes, offset); }};
}

std::vector<World> worlds() {
  return {{.name = "Host",
           .share = 750,
           .options = test::host_options(),
           .expanse = [](Engine&) { return host_expanse(); }},
          {.name = "Files",
           .share = 50,
           .options = test::host_options(),
           .places = [](Engine& engine) { return std::vector{test::file_place(engine)}; },
           .expanse = file_expanse,
           .takes_vast_counts = false}};
}

INSTANTIATE_TEST_SUITE_P(, InWorld, testing::ValuesIn(worlds()), testing::PrintToStringParamName());

}  // namespace
}  // namespace ferry::model
