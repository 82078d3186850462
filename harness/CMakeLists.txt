find_package(CLI11 2.1 REQUIRED)
find_package(fmt 9 REQUIRED)
find_package(nlohmann_json 3.10 REQUIRED)

set(built_in_file "${PROJECT_SOURCE_DIR}/workloads/quick.json")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${built_in_file}")
file(READ "${built_in_file}" built_in_workload)
configure_file(workload/built_in.cc.in built_in.cc @ONLY)

# What is timed, or walks every byte or point of a case.
set(bulk_sources
    bench/requests.cc
    ceiling/host_ceiling.cc
    ceiling/traffic.cc
    check/pattern.cc
    check/reference.cc
    check/region.cc
    workload/array.cc
    workload/geometry.cc
    workload/indices.cc)
# The rest gains nothing from the optimiser, and compiles in half the time with little of it.
set(plain_sources
    bench/bench.cc
    bench/driver_calls.cc
    bench/load.cc
    bench/machine.cc
    bench/peers.cc
    bench/workspace.cc
    bench/yardsticks.cc
    check/verifier.cc
    commands.cc
    memory/file_store.cc
    memory/partner.cc
    memory/store.cc
    report/charts.cc
    report/compare.cc
    report/csv_report.cc
    report/html_report.cc
    report/inspect.cc
    report/progress.cc
    report/saved.cc
    report/scores.cc
    report/table.cc
    report/text_report.cc
    support/child.cc
    support/files.cc
    support/json.cc
    support/team.cc
    support/text.cc
    workload/nests.cc
    workload/parse.cc
    workload/route.cc
    workload/selection.cc
    workload/sizes.cc
    workload/sweep.cc)
set_source_files_properties(main.cc ${plain_sources} PROPERTIES COMPILE_OPTIONS -Og)

add_library(ferry_harness STATIC ${bulk_sources} ${plain_sources}
                                 "${CMAKE_CURRENT_BINARY_DIR}/built_in.cc")
ferry_configure(ferry_harness)
target_link_libraries(ferry_harness PUBLIC ferry::ferry fmt::fmt nlohmann_json::nlohmann_json
                                           Threads::Threads)

add_executable(ferry_program main.cc)
ferry_configure(ferry_program)
set_target_properties(ferry_program PROPERTIES OUTPUT_NAME ferry)
target_link_libraries(ferry_program PRIVATE ferry_harness CLI11::CLI11)
# It loads these at run time.
foreach(plugin ferry-hip-amd ferry-hip-nvidia ferry_fabric)
  if(TARGET ${plugin})
    add_dependencies(ferry_program ${plugin})
  endif()
endforeach()

add_subdirectory(baselines)
