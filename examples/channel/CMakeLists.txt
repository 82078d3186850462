# A project of its own: copy this folder anywhere, and build it against an installed Ferry.
cmake_minimum_required(VERSION 3.22)
project(arena LANGUAGES CXX)

if(NOT TARGET ferry::conformance)
  find_package(ferry 0.1 REQUIRED COMPONENTS conformance)
endif()

add_library(arena MODULE arena.cc)
target_link_libraries(arena PRIVATE ferry::headers)

add_executable(arena-conformance conformance.cc)
target_link_libraries(arena-conformance PRIVATE ferry::conformance)
add_dependencies(arena-conformance arena)

enable_testing()
add_test(NAME arena-conformance COMMAND arena-conformance $<TARGET_FILE:arena>)
