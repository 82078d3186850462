ferry_hip_test(streams_test SOURCES add_one.hip streams_test.cc LIBRARIES ferry::ferry)
ferry_hip_test(streams_emulated_test WAYS emulated
  SOURCES fault_test.cc locality_test.cc LIBRARIES ferry::ferry)
