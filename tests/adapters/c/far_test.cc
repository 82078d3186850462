// Files and the network.

#include <unistd.h>

#include <cstdio>

#include "tests/adapters/c/fixture.h"

namespace ferry::test {
namespace {

class CFar : public CApi {
 public:
  FerryView* twelve_in(const FerryBuffer* buffer) {
    const FerryShape shape{.bounds = *box({12})};
    return make_view(ferry_buffer_view, buffer, make<FerryLayout>(ferry_layout_dense, &shape, 4), 0,
                     FERRY_INT32);
  }
};

TEST_F(CFar, AFileIsWrittenFlushedAndReadBack) {
  const std::string path = testing::TempDir() + "ferry-c-api-" + std::to_string(getpid());
  FerryBuffer* file = make<FerryBuffer>(ferry_create_file, engine, path.c_str(), 48, false);
  FerryBuffer* read_only = make<FerryBuffer>(ferry_open_file, engine, path.c_str(), false);
  std::remove(path.c_str());
  FerryTransfer write{.from = {.view = view_of(twelve)}, .to = {.view = twelve_in(file)}};
  FerryEvent* written = submit(write);
  EXPECT_EQ(
      ferry_event_wait(make<FerryEvent>(ferry_flush_file, engine, file, &written, 1), &status),
      FERRY_OK);
  EXPECT_EQ(read(twelve_in(read_only)), twelve);
  write.to.view = twelve_in(read_only);
  EXPECT_EQ(run(write), FERRY_INVALID_ARGUMENT);
  EXPECT_TRUE(
      fails(ferry_open_file(engine, path.c_str(), false, &file, &status), FERRY_IO_ERROR, path));
}

TEST_F(CFar, TheNetworkMustBeAskedFor) {
  FerryNetworkAddress address;
  EXPECT_TRUE(
      fails(ferry_network_address(engine, &address, &status), FERRY_UNSUPPORTED, "network"));
}

TEST_F(CFar, APeerWritesCountsAndIsRevoked) {
#ifndef FERRY_HAS_FABRIC
  GTEST_SKIP() << "the network channel was not built";
#endif
  const FerryNetworkOptions loopback{
      .provider = "tcp", .interface = "lo", .deadline_milliseconds = 120'000};
  FerryEngine* owner = make_engine({.network = &loopback});
  engine = make_engine({.network = &loopback});

  Ints values(12);
  const FerryBase base{.address = values.data()};
  FerryRegionHandle region_handle;
  FerryExport* region =
      make<FerryExport>(ferry_export_region, owner,
                        make<FerryBuffer>(ferry_buffer_adopt, &base, 48, nullptr, nullptr),
                        FERRY_PEERS_WRITE, &region_handle);
  FerryNetworkAddress sender;
  ASSERT_EQ(ferry_network_address(engine, &sender, &status), FERRY_OK);
  FerryCounterHandle counter_handle;
  FerryCounter* counter =
      make<FerryCounter>(ferry_export_counter, owner, &sender, 1, &counter_handle);
  const auto reach = [&](std::uint64_t count) {
    return ferry_event_wait(make<FerryEvent>(ferry_counter_reached, counter, count), &status);
  };

  FerryTransfer put{
      .from = {.view = view_of(twelve)},
      .to = {.view = twelve_in(make<FerryBuffer>(ferry_import_region, engine, &region_handle))},
      .arrival = make<FerryArrival>(ferry_import_counter, engine, &counter_handle)};
  EXPECT_EQ(run(put), FERRY_OK) << status.message;
  EXPECT_EQ(reach(1), FERRY_OK);
  EXPECT_EQ(values, twelve);
  std::uint64_t arrived = 0;
  EXPECT_EQ(ferry_counter_value(counter, &arrived, &status), FERRY_OK);
  EXPECT_EQ(arrived, 1U);

  // The receiver hears even of a transfer that could not be read.
  EXPECT_TRUE(refused(run({.after_count = 1, .arrival = put.arrival}), "`after` is null"));
  EXPECT_NE(reach(2), FERRY_OK);

  EXPECT_EQ(ferry_event_wait(make<FerryEvent>(ferry_export_revoke, region), &status), FERRY_OK);
  put.arrival = nullptr;
  EXPECT_EQ(run(put), FERRY_PEER_ERROR);
}

}  // namespace
}  // namespace ferry::test
