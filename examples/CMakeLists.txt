# Each example checks its own results, so ctest runs them all.
file(GLOB sources CONFIGURE_DEPENDS *.cc)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  add_executable(example-${name} ${name}.cc)
  ferry_configure(example-${name})
  target_compile_options(example-${name} PRIVATE -O1)
  target_link_libraries(example-${name} PRIVATE ferry::ferry)
  add_test(NAME example-${name} COMMAND example-${name})
endforeach()
find_package(dlpack REQUIRED)
target_link_libraries(example-interop PRIVATE dlpack::dlpack)

# These need a GPU's compiler. ctest runs them on the emulation.
file(GLOB sources CONFIGURE_DEPENDS *.hip)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  ferry_hip_program(example-${name} SOURCES ${name}.hip LIBRARIES ferry::ferry)
  add_test(NAME example-${name} COMMAND example-${name}-emulated libferry-hip-emulated.so)
endforeach()

# The example of a channel knows the suite by its installed name.
add_library(ferry::conformance ALIAS ferry-conformance)
ferry_add_folders(.)
foreach(target arena arena-conformance)
  ferry_configure(${target})
  target_compile_options(${target} PRIVATE -O1)
endforeach()
