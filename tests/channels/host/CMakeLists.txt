# These drive the channel with hand-made steps, so they need no engine.
add_executable(host_channel_test
  channel_test.cc
  dense_test.cc
  draw.cc
  indirect_test.cc
  plugin_test.cc
  reduction_test.cc
  reference.cc
  rig.cc
  sharing_test.cc
  sparse_test.cc
  tiles_test.cc)
ferry_configure(host_channel_test)
target_compile_options(host_channel_test PRIVATE -O1)
target_link_libraries(host_channel_test PRIVATE ferry_host GTest::gtest_main)
add_test(NAME host_channel_test COMMAND host_channel_test)
set_tests_properties(host_channel_test PROPERTIES TIMEOUT 600)

# Apart, because the counters of its heap would hide races from the sanitizer.
add_executable(host_shortage_test shortage_test.cc)
ferry_configure(host_shortage_test)
target_compile_options(host_shortage_test PRIVATE -O1)
target_link_libraries(host_shortage_test PRIVATE ferry_host ferry-test-heap GTest::gtest_main)
add_test(NAME host_shortage_test COMMAND host_shortage_test)

ferry_test(host_backlog_test backlog_test.cc)
