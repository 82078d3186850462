ferry_hip_test(device_test
  SOURCES stencil_bins_test.cc user_code.hip user_test.cc walk_case.cc walk_reference.cc walk_test.cc
  LIBRARIES ferry-hip-kernels-@WAY@)

ferry_hip_test(hip_copies_test SOURCES copies_test.cc refusals_test.cc vectors_test.cc
  LIBRARIES ferry::ferry)

ferry_hip_program(hip_overhead SOURCES overhead.cc LIBRARIES ferry::ferry)
# The inline code that it times is the same in every way, so the emulated one is optimised too.
set_source_files_properties(overhead.cc PROPERTIES COMPILE_OPTIONS "-O2;-fno-sanitize=alignment")
add_test(NAME hip_overhead-emulated COMMAND hip_overhead-emulated --check)
