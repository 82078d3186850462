ferry_hip_test(dense_kernels_test SOURCES dense_test.hip LIBRARIES ferry-hip-kernels-@WAY@)
