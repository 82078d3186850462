add_library(ferry-file-place STATIC scratch_file.cc)
ferry_configure(ferry-file-place)
target_compile_options(ferry-file-place PRIVATE -O1)
target_link_libraries(ferry-file-place PUBLIC ferry-conformance)

ferry_test(file_test faults_test.cc file_test.cc system_calls.cc)
target_link_libraries(file_test PRIVATE ferry-file-place)
# The library must find this program's pread and its kin before the system's.
set_target_properties(file_test PROPERTIES ENABLE_EXPORTS ON)

add_library(file_conformance_tests OBJECT conformance_test.cc)
ferry_configure(file_conformance_tests)
target_compile_options(file_conformance_tests PRIVATE -O1)
ferry_hip_test(file_conformance SOURCES ../../conformance/per_compiler.hip
  LIBRARIES file_conformance_tests ferry-file-place ferry::ferry)
