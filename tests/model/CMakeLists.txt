find_package(rapidcheck REQUIRED)

add_library(model_tests OBJECT board.cc expanse.cc graph.cc graphs.cc model_test.cc world.cc)
ferry_configure(model_tests)
ferry_compile_by_folder(model_tests)
target_compile_options(model_tests PRIVATE -O1)
target_link_libraries(model_tests PUBLIC ferry-conformance GTest::gmock PRIVATE rapidcheck)

ferry_test(model_test host_worlds.cc)
target_link_libraries(model_test PRIVATE model_tests ferry-file-place)
if(TARGET ferry-remote-place)
  target_sources(model_test PRIVATE network_worlds.cc)
  target_link_libraries(model_test PRIVATE ferry-remote-place)
endif()

add_library(model_device_worlds OBJECT device_worlds.cc)
ferry_configure(model_device_worlds)
target_compile_options(model_device_worlds PRIVATE -O1)
ferry_hip_test(model SOURCES ../conformance/per_compiler.hip
  LIBRARIES model_tests model_device_worlds ferry::ferry)
