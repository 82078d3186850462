add_library(ferry-test-heap OBJECT heap.cc)
ferry_configure(ferry-test-heap)

ferry_test(heap_test limits_test.cc shortage_test.cc)
target_link_libraries(heap_test PRIVATE ferry-test-heap ferry-file-place)
add_dependencies(heap_test ferry-test-plugin)

# Apart, because sanitizers would make it slow and its figures wrong.
ferry_test(growth_test growth_test.cc)
target_link_libraries(growth_test PRIVATE ferry-test-heap)
