add_library(ferry-hip-rig OBJECT)
ferry_hip_sources(ferry-hip-rig emulated owner.cc rig.cc)
target_link_libraries(ferry-hip-rig PUBLIC ferry::ferry GTest::gmock ${CMAKE_DL_LIBS})
target_compile_definitions(ferry-hip-rig PRIVATE FERRY_HIP_PLUGIN="libferry-hip-emulated.so"
  PUBLIC FERRY_HIP_PLUGIN_PATH="$<TARGET_FILE:ferry-hip-emulated>")

ferry_hip_test(hip_channel_test WAYS emulated
  SOURCES batch_test.cc engine_test.cc fault_test.cc owner_cache_test.cc plugin_test.cc
    quote_test.cc sweep_test.cc
  LIBRARIES ferry::ferry ferry-hip-rig)
# Apart, because it replaces the allocator.
ferry_hip_test(hip_no_memory_test WAYS emulated SOURCES no_memory_test.cc
  LIBRARIES ferry::ferry ferry-hip-rig ferry-test-heap)
ferry_hip_test(hip_ipc_test SOURCES ipc_test.cc owner.cc LIBRARIES ferry::ferry)
