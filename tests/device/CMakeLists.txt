ferry_hip_test(device_test
  SOURCES stencil_bins_test.cc user_code.hip user_test.cc walk_case.cc walk_reference.cc walk_test.cc
  LIBRARIES ferry-hip-kernels-@WAY@)
