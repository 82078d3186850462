ferry_hip_test(dense_kernels_test SOURCES dense_test.cc LIBRARIES ferry-hip-kernels-@WAY@)
