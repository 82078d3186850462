# What parses handles and messages. It needs no libfabric, so that it can be fuzzed by itself.
add_library(ferry_fabric_wire STATIC EXCLUDE_FROM_ALL
  wire/handles.cc wire/recipe.cc wire/records.cc)
ferry_configure(ferry_fabric_wire)
ferry_compile_by_folder(ferry_fabric_wire)
target_link_libraries(ferry_fabric_wire PUBLIC ferry::ferry)

# Only its headers are needed here: the plugin loads the library when an engine asks for a network.
pkg_check_modules(libfabric QUIET libfabric>=1.11)
if(NOT libfabric_FOUND)
  message(STATUS "The libfabric channel is left out: libfabric 1.11 or later was not found")
  return()
endif()

add_library(ferry_fabric MODULE
  channel.cc hub.cc network.cc node.cc plugin.cc session.cc
  client/approach.cc client/carrier.cc client/client.cc client/cutter.cc client/errand.cc
  client/imports.cc client/run_queue.cc
  link/endpoint.cc link/freight.cc link/hatch.cc link/library.cc link/network_transport.cc
  link/post_office.cc link/provider.cc link/rendezvous.cc link/shm_link.cc link/shm_transport.cc
  owner/counters.cc owner/exports.cc owner/guest.cc owner/plans.cc)
ferry_configure(ferry_fabric)
ferry_compile_by_folder(ferry_fabric)
target_include_directories(ferry_fabric SYSTEM PRIVATE ${libfabric_INCLUDE_DIRS})
target_compile_options(ferry_fabric PRIVATE $<$<NOT:$<CONFIG:Debug>>:-O2>)
target_link_libraries(ferry_fabric PRIVATE
  ferry_fabric_wire ferry_addresses PkgConfig::hwloc Threads::Threads ${CMAKE_DL_LIBS})
target_link_options(ferry_fabric PRIVATE "LINKER:--exclude-libs=ALL")
set_target_properties(ferry_fabric PROPERTIES OUTPUT_NAME ferry-fabric CXX_VISIBILITY_PRESET hidden
  VISIBILITY_INLINES_HIDDEN ON)
ferry_install(ferry_fabric)
