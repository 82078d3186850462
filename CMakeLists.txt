cmake_minimum_required(VERSION 3.22)
project(ferry VERSION 0.1.0 DESCRIPTION "The DMA engine of a task runtime" LANGUAGES CXX)

option(FERRY_HARNESS "Build the ferry program" ${PROJECT_IS_TOP_LEVEL})
option(FERRY_TESTS "Build the tests and the examples" OFF)
option(FERRY_WERROR "Treat warnings as errors" OFF)

list(APPEND CMAKE_MODULE_PATH "${PROJECT_SOURCE_DIR}/cmake")
include(FerryTargets)
include(FerryInstall)

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(hwloc REQUIRED IMPORTED_TARGET hwloc>=2.5)

add_library(ferry_headers INTERFACE)
add_library(ferry::headers ALIAS ferry_headers)
target_include_directories(ferry_headers INTERFACE
  "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>"
  "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")
target_compile_features(ferry_headers INTERFACE cxx_std_20)
ferry_install(ferry_headers)

add_library(ferry SHARED channels/built_in.cc)
add_library(ferry::ferry ALIAS ferry)
ferry_configure(ferry)
target_link_libraries(ferry PUBLIC ferry_headers)
# The library calls its own functions directly.
target_link_options(ferry PRIVATE "LINKER:-Bsymbolic-functions")
set_target_properties(ferry PROPERTIES VISIBILITY_INLINES_HIDDEN ON)
ferry_install(ferry)

add_subdirectory(runtime)
ferry_add_folders(channels)
ferry_add_folders(adapters)
ferry_compile_by_folder(ferry)
if(FERRY_HARNESS)
  add_subdirectory(harness)
  ferry_install(ferry_program)
  install(DIRECTORY workloads DESTINATION "${CMAKE_INSTALL_DATADIR}/ferry")
endif()
ferry_install_development_files()
if(PROJECT_IS_TOP_LEVEL)
  include(FerryPackage)
endif()

if(FERRY_TESTS)
  enable_language(C)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(examples)
endif()
