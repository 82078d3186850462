if(NOT FERRY_HARNESS)
  return()
endif()

find_package(nlohmann_json REQUIRED)

ferry_test(harness_test parse_test.cc traffic_test.cc verifier_test.cc)
target_link_libraries(harness_test PRIVATE ferry_harness)

ferry_test(program_test program_test.cc report_test.cc)
target_compile_definitions(program_test PRIVATE FERRY_TEST_DATA="${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(program_test PRIVATE nlohmann_json::nlohmann_json)
add_dependencies(program_test ferry_peers ferry-hip-emulated faulty-plugin)

add_library(faulty-plugin MODULE faulty_plugin.cc)
ferry_configure(faulty-plugin)
