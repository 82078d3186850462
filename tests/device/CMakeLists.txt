ferry_hip_test(device_test
  SOURCES stencil_bins_test.cc user_code.hip user_test.cc walk_case.cc walk_reference.cc walk_test.cc
  LIBRARIES ferry-hip-kernels-@WAY@)

# The programs for real GPUs count as skipped on a machine without one.
foreach(program IN ITEMS device_test-nvidia device_test-amd)
  if(TARGET ${program})
    add_test(NAME ${program} COMMAND ${program})
    set_tests_properties(${program} PROPERTIES TIMEOUT 600 SKIP_REGULAR_EXPRESSION "no GPU")
  endif()
endforeach()
