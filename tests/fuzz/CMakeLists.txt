option(FERRY_LIBFUZZER "Build the fuzzer; the compiler must be clang" OFF)

add_library(fuzz_targets OBJECT descriptors.cc)
ferry_configure(fuzz_targets)
# The C API's descriptors leave out what is zero.
target_compile_options(fuzz_targets PRIVATE -O1 -Wno-missing-field-initializers)
target_link_libraries(fuzz_targets PUBLIC ferry-conformance)
if(TARGET ferry_workload)
  target_sources(fuzz_targets PRIVATE workloads.cc)
  target_link_libraries(fuzz_targets PUBLIC ferry_workload)
  target_compile_definitions(fuzz_targets PUBLIC FERRY_FUZZ_WORKLOADS
    PRIVATE FERRY_QUICK_WORKLOAD="${PROJECT_SOURCE_DIR}/workloads/quick.json")
endif()
if(TARGET ferry_fabric_wire)
  target_sources(fuzz_targets PRIVATE network.cc)
  target_link_libraries(fuzz_targets PUBLIC ferry_fabric_wire)
  target_compile_definitions(fuzz_targets PUBLIC FERRY_FUZZ_NETWORK)
  add_dependencies(fuzz_targets ferry-test-plugin)
endif()

ferry_test(fuzz_test fuzz_test.cc)
target_link_libraries(fuzz_test PRIVATE fuzz_targets)

if(FERRY_LIBFUZZER)
  add_executable(fuzzer fuzzer.cc)
  ferry_configure(fuzzer)
  target_link_libraries(fuzzer PRIVATE fuzz_targets)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
endif()
