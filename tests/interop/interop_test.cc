#include <numeric>
#include <span>

#include "ferry/interop/dlpack.h"
#include "ferry/interop/mdspan.h"
#include "ferry/interop/span.h"
#include "tests/interop/strided_array.h"
#include "tests/support/engines.h"
#include "tests/support/statuses.h"

namespace ferry::test {
namespace {

using testing::ElementsAre;

class Interop : public testing::Test {
 public:
  Interop() { std::iota(numbers.begin(), numbers.end(), 0); }

  /// The elements of a view of integers, last dimension fastest.
  std::vector<int> read(const View& from) {
    std::vector<int> values(from.bounds().volume());
    const View to = view(values.data(), row_major(from.bounds().extents));
    EXPECT_THAT(engine.copy({.from = from, .to = to}).wait(), IsOk());
    return values;
  }
  Status clear(const View& to) { return engine.fill({.from = constant(0), .to = to}).wait(); }
  Status refusal(const DLTensor& given) {
    return thrown_by([&] { view(given, engine); });
  }

  Engine engine{host_options()};
  std::array<int, 24> numbers{};
  std::array<std::int64_t, 2> shape{2, 3};
  std::array<std::int64_t, 2> strides{-1, 4};
  DLTensor tensor{numbers.data(), {kDLCPU, 0}, 2, {kDLInt, 32, 1}, shape.data(), nullptr, 8};
};

static_assert(SpanLike<std::vector<int>&> && SpanLike<std::span<const int>>);
static_assert(!SpanLike<std::vector<int>>, "a temporary would be gone before the transfer ran");

TEST_F(Interop, SpansAreRowsOrTakeAShape) {
  EXPECT_THAT(read(view(std::span(numbers).subspan(3, 2))), ElementsAre(3, 4));
  EXPECT_THAT(read(view(std::span(numbers).first(4), column_major(2, 2))), ElementsAre(0, 2, 1, 3));
  EXPECT_THAT(read(view(std::span<int>())), ElementsAre());
  EXPECT_EQ(view(numbers).scalar(), Scalar::int32);
  int plain[2] = {7, 8};
  EXPECT_THAT(read(view(plain)), ElementsAre(7, 8));
  EXPECT_THAT(read(view(plain, row_major(1))), ElementsAre(7));
}

TEST_F(Interop, AShapeMustCoverItsSpanExactly) {
  EXPECT_THAT(thrown_by([&] { view(numbers, row_major(5, 5)); }),
              FailsWith(Code::invalid_argument, "25 points, but the range has 24"));
}

TEST_F(Interop, ConstElementsAreReadOnly) {
  EXPECT_FALSE(clear(view(std::as_const(numbers))).ok());
  EXPECT_FALSE(clear(view(StridedArray<const int, 1>{numbers.data(), {4}, {1}})).ok());
  EXPECT_FALSE(clear(view(tensor, engine, Access::read)).ok());
  EXPECT_EQ(numbers[3], 3);
}

TEST_F(Interop, ARangeTakesAnyLayoutThatStaysWithinIt) {
  const std::span five(numbers.data(), 5);
  EXPECT_THAT(read(view(five, Layout::strided(Box::of({3}), 4, {8}))), ElementsAre(0, 2, 4));
  EXPECT_THAT(thrown_by([&] { view(five, Layout::strided(Box::of({4}), 4, {8})); }),
              FailsWith(Code::invalid_argument, "from 0 to 28, but the range has 20"));
  EXPECT_THAT(thrown_by([&] { view(five, Layout::strided(Box::of({2}), 4, {-4})); }),
              FailsWith(Code::invalid_argument, "from -4"));
}

TEST_F(Interop, KernelsGetAlignedPointersToFields) {
  const Shape three = row_major(3);
  const Buffer packed = engine.allocate(engine.host(), Layout::struct_of_arrays(three, {1, 8}));
  EXPECT_EQ(packed.address_of({1}, 1), packed.data() + 11);
  EXPECT_THAT(thrown_by([&] { packed.address_of<double>({0}, 1); }),
              FailsWith(Code::invalid_argument, "3 bytes past"));
  const Buffer spaced = engine.allocate(engine.host(), Layout::struct_of_arrays(three, {1, 8}, 64));
  EXPECT_EQ(View::of_fields({packed, spaced}).address_of<double>({2}, 3),
            spaced.data<double>() + 10);
  EXPECT_THAT(thrown_by([&] { spaced.address_of({3}); }),
              FailsWith(Code::invalid_argument, "does not hold"));
  EXPECT_THAT(thrown_by([&] { Layout::struct_of_arrays(three, {1}, 0); }),
              FailsWith(Code::invalid_argument, "aligned to 0"));
}

TEST_F(Interop, MdspansKeepTheirStrides) {
  EXPECT_THAT(read(view(StridedArray<int, 2>{&numbers[1], {2, 3}, {1, 6}})),
              ElementsAre(1, 7, 13, 2, 8, 14));
  EXPECT_THAT(read(view(StridedArray<int, 1, short>{&numbers[9], {3}, {-2}})),
              ElementsAre(9, 7, 5));
  EXPECT_THAT(read(view(StridedArray<int, 0>{&numbers[5]})), ElementsAre(5));
  EXPECT_THAT(read(view(StridedArray<int, 2>{nullptr, {0, 3}, {3, 1}})), ElementsAre());
}

TEST_F(Interop, OnlyAStrideThatIsUsedCanOverflow) {
  EXPECT_THAT(read(view(StridedArray<int, 1>{&numbers[2], {1}, {SIZE_MAX}})), ElementsAre(2));
  EXPECT_THAT(thrown_by([&] {
                view(StridedArray<int, 1>{numbers.data(), {2}, {SIZE_MAX}});
              }),
              FailsWith(Code::limit_exceeded, "overflows"));
}

struct CustomLayout : StridedArray<int, 1> {
  auto mapping() const {
    return [](std::size_t index) { return 10 + 2 * index; };
  }
  bool is_strided() const { return strided; }
  bool strided = true;
};
struct Scaled : StridedArray<int, 1> {
  using reference = int;
};
static_assert(!MdspanLike<Scaled> && !MdspanLike<std::vector<int>>);

TEST_F(Interop, ACustomLayoutMayStartAnywhereButMustBeStrided) {
  CustomLayout array{{numbers.data(), {2}, {2}}};
  EXPECT_THAT(read(view(array)), ElementsAre(10, 12));
  array.strided = false;
  EXPECT_THAT(thrown_by([&] { view(array); }), FailsWith(Code::unsupported, "not strided"));
}

TEST_F(Interop, TensorsHonourOffsetsAndStrides) {
  EXPECT_THAT(read(view(tensor, engine)), ElementsAre(2, 3, 4, 5, 6, 7));
  tensor.strides = strides.data();
  EXPECT_THAT(read(view(tensor, engine)), ElementsAre(2, 6, 10, 1, 5, 9));
  tensor.ndim = 0;
  tensor.shape = tensor.strides = nullptr;
  EXPECT_THAT(read(view(tensor, engine)), ElementsAre(2));
}

TEST_F(Interop, TensorTypesBecomeScalarsAndSizes) {
  const auto seen_as = [&](DLDataType type) {
    tensor.dtype = type;
    const View elements = view(tensor, engine);
    return std::pair(elements.scalar(), elements.layout().field_sizes()[0]);
  };
  using testing::Pair;
  EXPECT_THAT(seen_as({kDLUInt, 8, 3}), Pair(Scalar::uint8, 3));
  EXPECT_THAT(seen_as({kDLInt, 64, 1}), Pair(Scalar::int64, 8));
  EXPECT_THAT(seen_as({kDLFloat, 16, 1}), Pair(Scalar::half, 2));
  EXPECT_THAT(seen_as({kDLBfloat, 16, 2}), Pair(Scalar::bfloat16, 4));
  EXPECT_THAT(seen_as({kDLComplex, 128, 1}), Pair(Scalar::unknown, 16));
  EXPECT_THAT(seen_as({kDLInt, 4, 2}), Pair(Scalar::unknown, 1));
}

TEST_F(Interop, BadTensorsAreRefused) {
  const auto changed = [&](auto change) {
    DLTensor copy = tensor;
    change(copy);
    return refusal(copy);
  };
  EXPECT_THAT(changed([](DLTensor& t) { t.ndim = -1; }), FailsWith(Code::invalid_argument, "-1"));
  EXPECT_THAT(changed([](DLTensor& t) { t.ndim = 17; }), FailsWith(Code::limit_exceeded, "17"));
  EXPECT_THAT(changed([](DLTensor& t) { t.shape = nullptr; }),
              FailsWith(Code::invalid_argument, "`shape`"));
  EXPECT_THAT(changed([](DLTensor& t) { t.dtype.bits = 4; }),
              FailsWith(Code::unsupported, "4 bits"));
  EXPECT_THAT(changed([](DLTensor& t) { t.byte_offset = UINT64_MAX; }),
              FailsWith(Code::limit_exceeded, "byte_offset"));
  EXPECT_THAT(changed([](DLTensor& t) { t.device.device_type = kDLVulkan; }),
              FailsWith(Code::unsupported, "device type 7"));
  EXPECT_THAT(changed([](DLTensor& t) { t.device.device_type = kDLCUDA; }),
              FailsWith(Code::unsupported, "GPU 0"));
  tensor.data = nullptr;
  EXPECT_THAT(clear(view(tensor, engine)), FailsWith(Code::invalid_argument, "null"));
}

TEST_F(Interop, TensorsNameDevicesByTheDriversNumbers) {
  const Engine second_only({.devices = {{1}}, .plugins = {{"libferry-hip-emulated.so"}}});
  const auto memory_of = [&](DLDevice device) {
    tensor.device = device;
    return view(tensor, second_only).bases()[0].memory;
  };
  EXPECT_EQ(memory_of({kDLROCM, 1}), second_only.device(0));
  EXPECT_EQ(memory_of({kDLROCMHost, 0}), second_only.pinned());
  EXPECT_THAT(thrown_by([&] { memory_of({kDLROCM, 0}); }), FailsWith(Code::unsupported, "GPU 0"));
}

template <class Managed>
void count_deletion(Managed* managed) {
  ++*static_cast<int*>(managed->manager_ctx);
}

TEST_F(Interop, AnAdoptedTensorLivesUntilItsTransfersEnd) {
  std::atomic<int> deletions = 0;
  tensor.strides = strides.data();
  DLManagedTensor managed{tensor, &deletions, [](DLManagedTensor* self) {
                            ++*static_cast<std::atomic<int>*>(self->manager_ctx);
                          }};
  std::vector<int> values(6);
  {
    Engine own(host_options());
    UserEvent gate;
    const Event copied = own.copy(
        {.from = adopt(&managed, own), .to = view(values, row_major(2, 3)), .after = {gate}});
    EXPECT_EQ(deletions, 0);
    gate.trigger();
    EXPECT_THAT(copied.wait(), IsOk());
  }
  EXPECT_EQ(deletions, 1);
  EXPECT_THAT(values, ElementsAre(2, 6, 10, 1, 5, 9));
}

TEST_F(Interop, AnAdoptedTensorOwnsTheBytesFromItsLowestToItsHighest) {
  strides = {-4, 1};
  DLManagedTensor managed{tensor, nullptr, nullptr};
  managed.dl_tensor.data = &numbers[6];
  managed.dl_tensor.byte_offset = 0;
  managed.dl_tensor.strides = strides.data();
  View left;
  {
    const Buffer adopted = adopt(&managed, engine);
    EXPECT_EQ(adopted.data<int>(), &numbers[2]);
    EXPECT_EQ(adopted.size(), 7 * sizeof(int));
    EXPECT_THAT(read(adopted), ElementsAre(6, 7, 8, 2, 3, 4));
    left = adopted;
  }
  EXPECT_THAT(clear(left), FailsWith(Code::invalid_argument, "destroyed"));
  managed.dl_tensor.data = nullptr;
  EXPECT_THAT(thrown_by([&] { adopt(&managed, engine); }),
              FailsWith(Code::invalid_argument, "null"));
}

/// As DLPack 1 declares it.
struct VersionedTensor {
  struct {
    std::uint32_t major;
    std::uint32_t minor;
  } version;
  void* manager_ctx;
  void (*deleter)(VersionedTensor*);
  std::uint64_t flags;
  DLTensor dl_tensor;
};

TEST_F(Interop, VersionsAndFlagsCountAndARefusedTensorStaysTheCallers) {
  int deletions = 0;
  VersionedTensor managed{{2, 0}, &deletions, count_deletion<VersionedTensor>, 1, tensor};
  EXPECT_THAT(thrown_by([&] { adopt(&managed, engine); }),
              FailsWith(Code::unsupported, "version 2"));
  managed.version.major = 1;
  managed.dl_tensor.dtype = {kDLInt, 4, 2};
  managed.flags = 4;
  EXPECT_THAT(thrown_by([&] { adopt(&managed, engine); }), FailsWith(Code::unsupported, "padded"));
  EXPECT_EQ(deletions, 0);
  managed.flags = 1;
  EXPECT_EQ(adopt(&managed, engine).access(), Access::read);
  EXPECT_EQ(deletions, 1);
}

}  // namespace
}  // namespace ferry::test
