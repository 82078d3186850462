# The cases and their reference are the same for every way of building the HIP channel.
add_library(conformance_cases STATIC arrays.cc case.cc combiners.cc indexing.cc reference.cc region.cc)
ferry_configure(conformance_cases)
target_compile_options(conformance_cases PRIVATE -O2)

ferry_hip_test(conformance
  SOURCES conformance_test.cc user_reductions.hip
  LIBRARIES conformance_cases ferry::ferry)
