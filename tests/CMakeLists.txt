find_package(GTest REQUIRED)

# A test program, linked against the library and run by ctest as one test.
function(ferry_test name)
  add_executable(${name} ${ARGN})
  ferry_configure(${name})
  ferry_compile_by_folder(${name})
  # Test code compiles twice as fast this way, and the library under it is still optimised. With a
  # sanitizer, which is a debug build, even -O1 costs more than it saves.
  target_compile_options(${name} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:$<IF:$<CONFIG:Debug>,-O0,-O1>>")
  target_link_libraries(${name} PRIVATE ferry::ferry GTest::gmock GTest::gtest_main)
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES TIMEOUT 600)
endfunction()

ferry_add_folders(.)
