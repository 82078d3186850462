if(NOT TARGET ferry_fabric)
  return()
endif()
pkg_check_modules(libfabric REQUIRED IMPORTED_TARGET libfabric)

add_executable(ferry-test-peer peer_program.cc)
ferry_configure(ferry-test-peer)
target_compile_options(ferry-test-peer PRIVATE -O1)
target_link_libraries(ferry-test-peer PRIVATE ferry-conformance)
add_dependencies(ferry-test-peer ferry_fabric)

# That program as a second process, and its regions as a place for conformance cases.
add_library(ferry-remote-place STATIC peer.cc)
ferry_configure(ferry-remote-place)
target_compile_options(ferry-remote-place PRIVATE -O1)
target_link_libraries(ferry-remote-place PUBLIC ferry-conformance)
add_dependencies(ferry-remote-place ferry-test-peer)

add_library(faulty-fabric MODULE faulty_fabric.cc)
ferry_configure(faulty-fabric)
target_compile_options(faulty-fabric PRIVATE -O1)
target_include_directories(faulty-fabric SYSTEM PRIVATE ${libfabric_INCLUDE_DIRS})
target_link_libraries(faulty-fabric PRIVATE ${CMAKE_DL_LIBS})

ferry_test(network_test
  counters_test.cc injected_faults_test.cc lost_peers_test.cc regions_test.cc wire_test.cc)
target_link_libraries(network_test PRIVATE ferry-remote-place ferry_fabric_wire ${CMAKE_DL_LIBS})
target_include_directories(network_test SYSTEM PRIVATE ${libfabric_INCLUDE_DIRS})
add_dependencies(network_test faulty-fabric)

ferry_hip_test(network_conformance SOURCES conformance_test.cc device_test.cc
  LIBRARIES ferry-remote-place ferry::ferry)

add_executable(ferry-fabric-bench bare_fabric.cc bench.cc)
ferry_configure(ferry-fabric-bench)
target_compile_options(ferry-fabric-bench PRIVATE -O1)
target_link_libraries(ferry-fabric-bench PRIVATE ferry::ferry PkgConfig::libfabric)
add_dependencies(ferry-fabric-bench ferry_fabric)
