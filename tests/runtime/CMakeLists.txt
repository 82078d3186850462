ferry_test(runtime_test
  embedding_test.cc engine_test.cc event_test.cc lifetime_test.cc model_test.cc planner_test.cc refusal_test.cc scheduler_test.cc
  shortcut_test.cc)
target_link_libraries(runtime_test PRIVATE ferry-file-place)
add_library(ferry-test-plugin MODULE manual_plugin.cc)
ferry_configure(ferry-test-plugin)
add_dependencies(runtime_test ferry-test-plugin)
