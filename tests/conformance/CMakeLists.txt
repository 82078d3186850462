# The random cases, for any channel's tests; see suite.h.
add_library(ferry-conformance STATIC
  arrays.cc case.cc combiners.cc indexing.cc place.cc reference.cc region.cc suite.cc)
ferry_configure(ferry-conformance)
ferry_compile_by_folder(ferry-conformance)
target_compile_options(ferry-conformance PRIVATE -O1)
target_link_libraries(ferry-conformance PUBLIC ferry::ferry)

# Only one file differs between the ways of building the HIP channel.
add_library(conformance_tests OBJECT
  conformance_test.cc known_faults_test.cc known_indirect_faults_test.cc large_test.cc)
ferry_configure(conformance_tests)
ferry_compile_by_folder(conformance_tests)
target_compile_options(conformance_tests PRIVATE -O1)
target_link_libraries(conformance_tests PRIVATE GTest::gmock)

ferry_hip_test(conformance SOURCES per_compiler.hip
  LIBRARIES conformance_tests ferry-conformance ferry::ferry)
