if(NOT FERRY_HARNESS OR NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()

# Each uses Ferry as a stranger would, in a folder outside the checkout.
foreach(source package git)
  add_test(NAME use-from-${source}
    COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/use" ${source} "${PROJECT_BINARY_DIR}")
  set_tests_properties(use-from-${source} PROPERTIES LABELS package TIMEOUT 1800
    ENVIRONMENT "CC=${CMAKE_C_COMPILER};CXX=${CMAKE_CXX_COMPILER};CMAKE_GENERATOR=${CMAKE_GENERATOR}")
endforeach()
set_tests_properties(use-from-git PROPERTIES PROCESSORS 2)
