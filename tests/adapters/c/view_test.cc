#include "tests/adapters/c/fixture.h"

namespace ferry::test {
namespace {

TEST_F(CApi, ArraysTakeAnOrderOrStrides) {
  FerryArray array{.base = {.address = twelve.data(), .scalar = FERRY_INT32},
                   .bounds = *box({2, 3}, {-1, 5}),
                   .order = FERRY_COLUMN_MAJOR};
  EXPECT_EQ(read(make_view(ferry_view_of_array, &array)), (Ints{0, 2, 4, 1, 3, 5}));
  FerryView* view = nullptr;
  array.strides = numbers({-4, 16});
  EXPECT_TRUE(refused(ferry_view_of_array(&array, &view, &status), "both `order` and `strides`"));
  array.order = 0;
  array.base.address = &twelve[1];
  EXPECT_EQ(read(make_view(ferry_view_of_array, &array)), (Ints{1, 5, 9, 0, 4, 8}));
  array.strides = nullptr;
  EXPECT_TRUE(refused(ferry_view_of_array(&array, &view, &status), "needs its `order`"));
  array.order = 3;
  EXPECT_TRUE(refused(ferry_view_of_array(&array, &view, &status), "`order` is 3"));
  array.order = FERRY_ROW_MAJOR;
  array.base.scalar = FERRY_BYTES;
  EXPECT_TRUE(refused(ferry_view_of_array(&array, &view, &status), "`element_size`"));
  array.base.scalar = 13;
  EXPECT_TRUE(refused(ferry_view_of_array(&array, &view, &status), "`scalar` is 13"));
  array.base.scalar = FERRY_INT32;
  array.bounds.rank = SIZE_MAX;
  EXPECT_TRUE(fails(ferry_view_of_array(&array, &view, &status), FERRY_LIMIT_EXCEEDED, "16"));
  EXPECT_EQ(view, nullptr);
}

TEST_F(CApi, EachKindOfLayoutPlacesItsFields) {
  const FerryBase base{.address = twelve.data()};
  const auto second_field = [&](const FerryLayout* layout) {
    return read(make_view(ferry_view_fields, make_view(ferry_view_of_layout, &base, layout),
                          numbers({1}), 1));
  };
  const FerryShape four{.bounds = *box({4})};
  const std::int64_t* sizes = numbers({4, 4});
  EXPECT_EQ(second_field(make<FerryLayout>(ferry_layout_struct_of_arrays, &four, sizes, 2)),
            (Ints{4, 5, 6, 7}));
  EXPECT_EQ(second_field(make<FerryLayout>(ferry_layout_blocked, &four, sizes, 2, 2)),
            (Ints{2, 3, 6, 7}));
  const FerryMember members[] = {{0, 4}, {8, 4}};
  EXPECT_EQ(second_field(make<FerryLayout>(ferry_layout_array_of_structs, &four, members, 2, 12)),
            (Ints{2, 5, 8, 11}));
  const FerryField fields[] = {{0, 4, numbers({4})}, {44, 4, numbers({-8})}};
  EXPECT_EQ(second_field(make<FerryLayout>(ferry_layout_strided, &four.bounds, fields, 2)),
            (Ints{11, 9, 7, 5}));
  const FerryField spaced{0, 4, numbers({4}), 2, 20};
  EXPECT_EQ(second_field(make<FerryLayout>(ferry_layout_strided, &four.bounds, &spaced, 1)),
            (Ints{5, 6, 7, 8}));

  const FerryShape cube{.bounds = *box({2, 3, 2}), .fastest_first = numbers({1, 2, 0})};
  const FerryLayout* dense = make<FerryLayout>(ferry_layout_dense, &cube, 4);
  std::int64_t begin = -1, end = 0, offset = 0;
  EXPECT_EQ(ferry_layout_span(dense, &begin, &end, &status), FERRY_OK);
  EXPECT_EQ(ferry_layout_offset_of(dense, numbers({1, 2, 0}), 0, &offset, &status), FERRY_OK);
  EXPECT_EQ((Numbers{begin, end, offset}), (Numbers{0, 48, 32}));
}

TEST_F(CApi, ViewsOfViews) {
  FerryView* grid = view_of(twelve, {3, 4});
  FerryView* cropped = make_view(ferry_view_crop, grid, box({2, 1}, {1, 2}));
  FerryView* sliced = make_view(ferry_view_slice, grid, box({2, 1}, {1, 2}));
  EXPECT_EQ(read(cropped), (Ints{6, 10}));
  EXPECT_EQ(read(make_view(ferry_view_crop, cropped, box({1, 1}, {2, 2}))), Ints{10});
  EXPECT_EQ(read(make_view(ferry_view_crop, sliced, box({1, 1}, {1, 0}))), Ints{10});
  EXPECT_EQ(read(make_view(ferry_view_window, grid, box({1, 3}, {2, 3}))), (Ints{11, 0, 0}));
  EXPECT_EQ(read(make_view(ferry_view_flip, cropped, 0)), (Ints{10, 6}));
  EXPECT_EQ(read(make_view(ferry_view_permute, grid, numbers({1, 0}))),
            (Ints{0, 4, 8, 1, 5, 9, 2, 6, 10, 3, 7, 11}));
  EXPECT_EQ(
      read(make_view(ferry_view_remap, grid, box({1, 3}), numbers({0, 1, 0, 1}), numbers({0, 1}))),
      (Ints{1, 6, 11}));

  FerryView* pieces[] = {sliced, make_view(ferry_view_starting_at, sliced, numbers({0, 1}))};
  EXPECT_EQ(read(make_view(ferry_view_of_pieces, pieces, 2)), (Ints{6, 6, 10, 10}));
  FerryView* fields[] = {sliced, make_view(ferry_view_slice, grid, box({2, 1}))};
  EXPECT_EQ(read(make_view(ferry_view_fields, make_view(ferry_view_of_fields, fields, 2),
                           numbers({1}), 1)),
            (Ints{0, 4}));
  const FerryArray pairs{
      .base = {.address = twelve.data()}, .bounds = *box({2}), .element_size = 8};
  EXPECT_EQ(read(make_view(ferry_view_subfield, make_view(ferry_view_of_array, &pairs), 4, 4)),
            (Ints{1, 3}));
}

TEST_F(CApi, IndicesChainAndComeAsRanges) {
  FerryView* all = view_of(twelve);
  const Ints order{7, 3, 9};
  const int picks[] = {2, 0};
  FerryView* list = make_view(ferry_index_list, picks, 2, sizeof(int), FERRY_INT32);
  FerryView* chained = make_view(ferry_view_at, view_of(order), list);
  EXPECT_EQ(read(make_view(ferry_view_at, all, chained)), (Ints{9, 7}));
  const int runs[] = {8, 9, 1, 1};
  FerryView* ranges = make_view(ferry_index_list, runs, 2, 2 * sizeof(int), FERRY_INT32);
  EXPECT_EQ(read(make_view(ferry_view_at_ranges, all, ranges, 3)), (Ints{8, 9, 1}));

  FerryView* result = nullptr;
  EXPECT_TRUE(refused(ferry_view_flip(chained, 0, &result, &status), "goes through indices"));
  EXPECT_TRUE(refused(ferry_view_flip(list, 0, &result, &status), "index list"));
  FerryView* floats = make_view(ferry_view_as, view_of(order), FERRY_FLOAT32);
  EXPECT_TRUE(refused(ferry_view_at(all, floats, &result, &status), "float32"));
  EXPECT_TRUE(fails(ferry_index_list(picks, std::size_t{1} << 62, 4, FERRY_INT32, &result, &status),
                    FERRY_LIMIT_EXCEEDED, "`list`"));
}

TEST_F(CApi, BuffersOwnTheirBytes) {
  const FerryShape shape{.bounds = *box({12})};
  const FerryLayout* layout = make<FerryLayout>(ferry_layout_dense, &shape, 4);
  FerryBuffer* buffer =
      make<FerryBuffer>(ferry_engine_allocate, engine, FerryMemory{}, layout, FERRY_INT32);
  FerryBufferInfo info;
  ASSERT_EQ(ferry_buffer_info(buffer, &info, &status), FERRY_OK);
  EXPECT_EQ(info.size, 48U);
  EXPECT_EQ(run({.from = {.view = view_of(twelve)}, .to = {.view = info.view}}), FERRY_OK);
  EXPECT_EQ(static_cast<int*>(info.address)[11], 11);
  FerryView* view = nullptr;
  EXPECT_TRUE(
      refused(ferry_buffer_view(buffer, layout, 4, FERRY_INT32, &view, &status), "48 bytes"));

  int releases = 0;
  const auto count = [](void* context) { ++*static_cast<int*>(context); };
  const FerryBase base{.address = twelve.data(), .read_only = true};
  EXPECT_NE(ferry_buffer_adopt(&base, SIZE_MAX, count, &releases, &buffer, &status), FERRY_OK);
  ASSERT_EQ(ferry_buffer_adopt(&base, 48, count, &releases, &buffer, &status), FERRY_OK);
  view = make_view(ferry_buffer_view, buffer, layout, 0, FERRY_INT32);
  EXPECT_EQ(run({.from = {.view = info.view}, .to = {.view = view}}), FERRY_INVALID_ARGUMENT);
  EXPECT_EQ(releases, 0);
  ferry_buffer_release(buffer);
  EXPECT_EQ(releases, 1);
  EXPECT_EQ(run({.from = {.view = view}, .to = {.view = info.view}}), FERRY_INVALID_ARGUMENT);
}

}  // namespace
}  // namespace ferry::test
