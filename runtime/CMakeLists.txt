file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
target_sources(ferry PRIVATE ${sources})
target_link_libraries(ferry PRIVATE PkgConfig::hwloc Threads::Threads ${CMAKE_DL_LIBS})
