find_package(Boost 1.69 CONFIG REQUIRED COMPONENTS context)

# Shared, so that a test's own kernels run on the same emulated devices as the plugin's.
add_library(ferry-hip-emulation SHARED
  copy_calls.cc device_calls.cc grid.cc ipc_calls.cc machine.cc memory_calls.cc stream_calls.cc)
ferry_configure(ferry-hip-emulation)
ferry_compile_by_folder(ferry-hip-emulation)
set_target_properties(ferry-hip-emulation PROPERTIES CXX_VISIBILITY_PRESET hidden)
target_include_directories(ferry-hip-emulation PUBLIC include)
target_link_libraries(ferry-hip-emulation PRIVATE Boost::context Threads::Threads)
# Its thread runs for as long as the process does.
target_link_options(ferry-hip-emulation PRIVATE "LINKER:-z,nodelete")

ferry_hip_test(emulation_test WAYS emulated SOURCES emulation_test.hip)
