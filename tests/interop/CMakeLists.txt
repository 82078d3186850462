find_package(dlpack REQUIRED)

ferry_test(interop_test interop_test.cc)
target_link_libraries(interop_test PRIVATE dlpack::dlpack)
add_dependencies(interop_test ferry-hip-emulated)

add_executable(ferry-overhead overhead.cc)
ferry_configure(ferry-overhead)
target_link_libraries(ferry-overhead PRIVATE ferry::ferry dlpack::dlpack)
add_test(NAME ferry-overhead COMMAND ferry-overhead --check)
