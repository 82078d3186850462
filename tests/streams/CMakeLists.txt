ferry_hip_test(streams_test SOURCES streams_test.hip LIBRARIES ferry::ferry)
ferry_hip_test(streams_emulated_test WAYS emulated
  SOURCES fault_test.cc locality_test.cc LIBRARIES ferry::ferry)
