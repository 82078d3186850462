if(NOT TARGET ferry_fabric)
  return()
endif()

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

ferry_hip_test(network_conformance SOURCES conformance_test.cc
  LIBRARIES ferry-remote-place ferry::ferry)
