find_package(nlohmann_json REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *_test.cc)
ferry_test(runtime_test ${sources})
target_link_libraries(runtime_test PRIVATE ferry-file-place nlohmann_json::nlohmann_json)
add_library(ferry-test-plugin MODULE manual_plugin.cc)
ferry_configure(ferry-test-plugin)
add_dependencies(runtime_test ferry-test-plugin)

# Some of the scheduler's paths are taken only with more workers than a small machine has cores.
add_test(NAME runtime_test-many-workers COMMAND runtime_test)
set_tests_properties(runtime_test-many-workers PROPERTIES TIMEOUT 600
  ENVIRONMENT "HWLOC_SYNTHETIC=core:12 pu:1")

# Users' builds have GNU extensions by default, and with them further integer types.
set_source_files_properties(model_test.cc PROPERTIES COMPILE_OPTIONS -std=gnu++20)
