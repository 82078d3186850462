# The part that only works out addresses, which the channels of far memories use too.
add_library(ferry_addresses STATIC addresses.cc block.cc indices.cc locator.cc patches.cc ranges.cc)
ferry_configure(ferry_addresses)
target_link_libraries(ferry_host PUBLIC ferry_addresses)

target_sources(ferry_host PRIVATE
  binning.cc
  boxes.cc
  cell.cc
  cell_plan.cc
  combine.cc
  combine_rows.cc
  conveyor.cc
  copy.cc
  crowding.cc
  effort.cc
  field_group.cc
  field_plan.cc
  fill.cc
  histogram.cc
  indexed.cc
  indirect.cc
  itinerary.cc
  lookahead.cc
  mover.cc
  plan_cache.cc
  point_mover.cc
  record_plan.cc
  records.cc
  reducer.cc
  slab.cc
  tile_plan.cc
  tile_walk.cc
  tiles.cc
  tiling.cc
  watch.cc
  work.cc
)
# Gathering a few strides into a vector stalls the short calls of these kernels.
set_source_files_properties(cell.cc TARGET_DIRECTORY ferry_host
  PROPERTIES COMPILE_OPTIONS -fno-tree-slp-vectorize)
