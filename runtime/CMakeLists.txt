file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
target_sources(ferry PRIVATE ${sources})
# A submit passes through a dozen small files, so it gains from inlining across them.
if(NOT DEFINED CMAKE_INTERPROCEDURAL_OPTIMIZATION)
  include(CheckIPOSupported)
  check_ipo_supported(RESULT supported LANGUAGES CXX)
  set_target_properties(ferry PROPERTIES INTERPROCEDURAL_OPTIMIZATION_RELEASE ${supported})
endif()
target_link_libraries(ferry PRIVATE PkgConfig::hwloc Threads::Threads ${CMAKE_DL_LIBS})
