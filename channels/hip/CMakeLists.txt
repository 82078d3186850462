include(FerryHip)

file(GLOB kernel_sources CONFIGURE_DEPENDS
  "${PROJECT_SOURCE_DIR}/kernels/hip/*.hip" "${PROJECT_SOURCE_DIR}/kernels/hip/*.cc")
set(channel_sources
  aliases.cc batch.cc channel.cc device.cc driver_copy.cc handles.cc holds.cc ipc.cc lane.cc
  locality.cc mappings.cc pinned.cc pipeline.cc plain_driver.cc plugin.cc quote.cc streams.cc
  task_launcher.cc vendor.cc watcher.cc workspace.cc)
set(exports "${CMAKE_CURRENT_SOURCE_DIR}/exports.map")

foreach(way IN LISTS FERRY_HIP_WAYS)
  add_library(ferry-hip-kernels-${way} STATIC)
  ferry_hip_sources(ferry-hip-kernels-${way} ${way} ${kernel_sources})

  add_library(ferry-hip-${way} MODULE)
  target_link_libraries(ferry-hip-${way} PRIVATE ferry-hip-kernels-${way} PkgConfig::hwloc)
  ferry_hip_sources(ferry-hip-${way} ${way} ${channel_sources})
  target_link_options(ferry-hip-${way}
    PRIVATE "LINKER:--version-script=${exports}" "LINKER:--no-undefined")
  set_target_properties(ferry-hip-${way} PROPERTIES LINK_DEPENDS "${exports}")
  if(NOT way STREQUAL "emulated")
    ferry_install(ferry-hip-${way})
  endif()
endforeach()
