# Only one file differs between the ways of building the HIP channel.
add_library(conformance_tests OBJECT
  arrays.cc case.cc combiners.cc indexing.cc reference.cc region.cc
  conformance_test.cc known_faults_test.cc known_indirect_faults_test.cc large_test.cc)
ferry_configure(conformance_tests)
target_compile_options(conformance_tests PRIVATE -O1)
target_link_libraries(conformance_tests PRIVATE GTest::gmock)

ferry_hip_test(conformance SOURCES per_compiler.hip LIBRARIES conformance_tests ferry::ferry)
