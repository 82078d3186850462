add_executable(example-c tour.c)
ferry_configure(example-c)
target_link_libraries(example-c PRIVATE ferry::ferry)
add_test(NAME example-c COMMAND example-c)
