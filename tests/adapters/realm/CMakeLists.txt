ferry_test(realm_translation_test
  domain_cache_test.cc translation_test.cc $<TARGET_OBJECTS:ferry_realm_translation>)

if(NOT TARGET ferry_realm)
  foreach(name IN ITEMS realm_module_test realm_loading_test)
    add_test(NAME ${name} COMMAND "${CMAKE_COMMAND}" -E echo "no Realm: set Realm_ROOT")
    set_tests_properties(${name} PROPERTIES SKIP_REGULAR_EXPRESSION "no Realm")
  endforeach()
  return()
endif()

find_package(Realm REQUIRED)
ferry_test(realm_module_test layouts_test.cc module_rig.cc module_test.cc)
target_link_libraries(realm_module_test PRIVATE ferry::realm Realm::Realm)
add_dependencies(realm_module_test ferry-hip-emulated)

# A program that knows nothing of Ferry.
add_executable(realm_loading_test loading_test.cc)
ferry_configure(realm_loading_test)
if(Realm_LIBRARY_TYPE STREQUAL SHARED)
  target_link_libraries(realm_loading_test PRIVATE Realm::Realm)
  add_dependencies(realm_loading_test ferry_realm)
  set(load -ll:module $<TARGET_FILE:ferry_realm>)
else()
  target_link_libraries(realm_loading_test PRIVATE ferry::realm Realm::Realm)
endif()
add_test(NAME realm_loading_test COMMAND realm_loading_test ${load} -level ferry=2)
# The module's counters are in its log, which a Realm may have been built to leave out.
set_tests_properties(realm_loading_test PROPERTIES
  SKIP_REGULAR_EXPRESSION "below compile-time minimum"
  PASS_REGULAR_EXPRESSION "copies=0 fills=1 .* bytes=4000 .*filled" TIMEOUT 600)

add_executable(realm_module_bench module_bench.cc)
ferry_configure(realm_module_bench)
target_link_libraries(realm_module_bench PRIVATE ferry::realm Realm::Realm)
