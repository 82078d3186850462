if(NOT FERRY_HARNESS)
  return()
endif()

find_package(nlohmann_json REQUIRED)

ferry_test(harness_test parse_test.cc traffic_test.cc verifier_test.cc)
target_link_libraries(harness_test PRIVATE ferry_harness)

# Runs the ferry program as a user does.
ferry_test(program_test program_test.cc)
target_link_libraries(program_test PRIVATE nlohmann_json::nlohmann_json)
add_dependencies(program_test ferry_program ferry-hip-emulated faulty-plugin)

add_library(faulty-plugin MODULE faulty_plugin.cc)
ferry_configure(faulty-plugin)
