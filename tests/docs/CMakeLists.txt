ferry_test(docs_test docs_test.cc)
target_compile_definitions(docs_test PRIVATE FERRY_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
