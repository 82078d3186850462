file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
target_sources(ferry PRIVATE ${sources})
# A submit passes through a dozen small files, so it gains from inlining across them.
include(CheckIPOSupported)
check_ipo_supported(RESULT can_inline_across_files LANGUAGES CXX)
set_target_properties(ferry PROPERTIES INTERPROCEDURAL_OPTIMIZATION_RELEASE ${can_inline_across_files})
target_link_libraries(ferry PRIVATE PkgConfig::hwloc Threads::Threads ${CMAKE_DL_LIBS})
