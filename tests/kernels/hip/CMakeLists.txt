# Debian's hipcc crashes on GoogleTest's headers. On AMD, the conformance suite covers these kernels.
ferry_hip_test(dense_kernels_test WAYS emulated nvidia
  SOURCES dense_test.hip LIBRARIES ferry-hip-kernels-@WAY@)
