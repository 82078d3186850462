// Seeded random transfers of every kind, to, from and between files.

#include <gmock/gmock.h>
#include <sys/resource.h>

#include "tests/channels/file/scratch_file.h"
#include "tests/conformance/suite.h"
#include "tests/support/engines.h"

namespace ferry::conformance {
namespace {

/// The other memory of each test.
class FileConformance : public testing::TestWithParam<MemoryKind> {
 protected:
  enum class Side : std::uint8_t { file, other, either };

  static void run(Side from, Side to, std::uint64_t first_seed, std::size_t staging_bytes = 0) {
    rlimit files{};
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);

    const bool device = GetParam() == MemoryKind::device;
    EngineOptions options = device ? test::device_options() : test::host_options();
    if (staging_bytes != 0) options.staging_bytes = staging_bytes;
    const std::unique_ptr<Engine> engine = test::try_engine(options);
    if (!engine) GTEST_SKIP() << "no GPU";

    const auto places = [&](Side side) {
      std::vector<Place> list;
      if (side != Side::other) list.push_back(test::file_place(*engine));
      if (side != Side::file) {
        list.push_back(device ? place_in(*engine, engine->device(0)) : host_place());
      }
      return list;
    };
    const std::uint64_t cases = device ? 96 : 480;
    for (const bool dense : {false, true}) {
      const Scope scope{places(from), places(to), dense, device_combiners()};
      const Seeds seeds{first_seed, dense ? cases / 12 : cases};
      EXPECT_THAT(run_cases(*engine, scope, seeds.or_environment()), testing::IsEmpty());
    }
  }
};

TEST_P(FileConformance, Reads) { run(Side::file, Side::other, 1'000'000); }
TEST_P(FileConformance, Writes) { run(Side::other, Side::file, 2'000'000); }
TEST_P(FileConformance, BetweenAndWithinFiles) { run(Side::file, Side::file, 3'000'000); }
TEST_P(FileConformance, ArraysSpreadOverBoth) { run(Side::either, Side::either, 4'000'000); }
TEST_P(FileConformance, TinyStaging) { run(Side::either, Side::either, 5'000'000, 4096); }

INSTANTIATE_TEST_SUITE_P(, FileConformance, testing::Values(MemoryKind::host, MemoryKind::device),
                         [](const auto& given) {
                           return on_host(given.param) ? "Host" : "Device";
                         });

}  // namespace
}  // namespace ferry::conformance
