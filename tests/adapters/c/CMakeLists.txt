ferry_test(c_api_test event_test.cc far_test.cc null_test.cc transfer_test.cc view_test.cc)
# The descriptors are meant to be written with most members left out.
target_compile_options(c_api_test PRIVATE -Wno-missing-field-initializers -O0)
if(TARGET ferry_fabric)
  add_dependencies(c_api_test ferry_fabric)
  target_compile_definitions(c_api_test PRIVATE FERRY_HAS_FABRIC)
endif()
