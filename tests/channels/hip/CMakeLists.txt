ferry_hip_test(hip_channel_test WAYS emulated
  SOURCES batch_test.cc fault_test.cc plugin_test.cc quote_test.cc rig.cc
  LIBRARIES ${CMAKE_DL_LIBS})
add_dependencies(hip_channel_test-emulated ferry-hip-emulated)
target_compile_definitions(hip_channel_test-emulated
  PRIVATE FERRY_HIP_PLUGIN_PATH="$<TARGET_FILE:ferry-hip-emulated>")
