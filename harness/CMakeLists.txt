find_package(CLI11 2.1 REQUIRED)
find_package(fmt 9 REQUIRED)
find_package(nlohmann_json 3.10 REQUIRED)

set(built_in_file "${PROJECT_SOURCE_DIR}/workloads/quick.json")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${built_in_file}")
file(READ "${built_in_file}" built_in_workload)
configure_file(workload/built_in.cc.in built_in.cc @ONLY)

# Reads and makes up cases. It needs nothing else of the program, so that it can be fuzzed alone.
add_library(ferry_workload STATIC
  support/files.cc support/json.cc support/text.cc
  workload/array.cc workload/geometry.cc workload/indices.cc workload/nests.cc workload/parse.cc
  workload/route.cc workload/selection.cc "${CMAKE_CURRENT_BINARY_DIR}/built_in.cc")
ferry_configure(ferry_workload)
ferry_compile_by_folder(ferry_workload)
target_link_libraries(ferry_workload PUBLIC ferry::ferry fmt::fmt nlohmann_json::nlohmann_json)

add_library(ferry_harness STATIC
  bench/bench.cc bench/driver_calls.cc bench/load.cc bench/machine.cc bench/peers.cc
  bench/planning.cc
  bench/requests.cc bench/workspace.cc bench/yardsticks.cc
  ceiling/host_ceiling.cc ceiling/traffic.cc
  check/pattern.cc check/reference.cc check/region.cc check/verifier.cc
  commands.cc
  memory/file_store.cc memory/partner.cc memory/store.cc
  report/charts.cc report/compare.cc report/csv_report.cc report/html_report.cc report/inspect.cc
  report/progress.cc report/saved.cc report/scores.cc report/table.cc report/text_report.cc
  support/child.cc support/team.cc
  workload/sizes.cc workload/sweep.cc)
ferry_configure(ferry_harness)
ferry_compile_by_folder(ferry_harness)
target_link_libraries(ferry_harness PUBLIC ferry_workload Threads::Threads)

add_executable(ferry_program main.cc)
ferry_configure(ferry_program)
set_target_properties(ferry_program PROPERTIES OUTPUT_NAME ferry)
target_link_libraries(ferry_program PRIVATE ferry_harness CLI11::CLI11)

# Only what is timed, or walks every byte or point of a case, gains from the optimiser. The rest
# compiles in half the time with little of it.
foreach(target ferry_workload ferry_harness ferry_program)
  target_compile_options(${target} PRIVATE -Og)
endforeach()
set_source_files_properties(
  bench/requests.cc ceiling/host_ceiling.cc ceiling/traffic.cc check/pattern.cc check/reference.cc
  check/region.cc workload/array.cc workload/geometry.cc workload/indices.cc
  PROPERTIES COMPILE_OPTIONS $<$<NOT:$<CONFIG:Debug>>:-O3>)

# It loads these at run time.
foreach(plugin ferry-hip-amd ferry-hip-nvidia ferry_fabric)
  if(TARGET ${plugin})
    add_dependencies(ferry_program ${plugin})
  endif()
endforeach()

add_subdirectory(baselines)
