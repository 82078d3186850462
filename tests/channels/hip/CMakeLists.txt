ferry_hip_test(hip_channel_test WAYS emulated
  SOURCES batch_test.cc engine_test.cc fault_test.cc owner.cc owner_cache_test.cc
    plugin_test.cc quote_test.cc rig.cc sweep_test.cc
  LIBRARIES ferry::ferry ${CMAKE_DL_LIBS})
target_compile_definitions(hip_channel_test-emulated
  PRIVATE FERRY_HIP_PLUGIN_PATH="$<TARGET_FILE:ferry-hip-emulated>")

ferry_hip_test(hip_ipc_test SOURCES ipc_test.cc owner.cc LIBRARIES ferry::ferry)
