target_sources(ferry_host PRIVATE
  block.cc
  boxes.cc
  combine.cc
  combine_lines.cc
  copy.cc
  effort.cc
  fill.cc
  indices.cc
  indirect.cc
  locator.cc
  mover.cc
  patches.cc
  point_mover.cc
  ranges.cc
  reducer.cc
  work.cc
)
