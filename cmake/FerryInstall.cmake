# What `cmake --install` lays down. Everything finds the rest by relative paths, so the prefix can
# move.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

# ferry_install(TARGET)
#
# A plugin (MODULE) goes beside the library, which looks for it there. A shared library gets a
# versioned soname, and find_package offers ferry_NAME as ferry::NAME. A program goes in bin.
function(ferry_install target)
  get_target_property(type ${target} TYPE)
  set(rpath "$ORIGIN")
  set(export "")
  if(type STREQUAL "EXECUTABLE")
    file(RELATIVE_PATH libraries "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
    set(rpath "$ORIGIN/${libraries}")
  elseif(NOT type STREQUAL "MODULE_LIBRARY")
    string(REGEX REPLACE "^ferry[-_]" "" name ${target})
    set_target_properties(${target} PROPERTIES EXPORT_NAME ${name})
    set(export EXPORT ferry)
  endif()
  if(type STREQUAL "SHARED_LIBRARY")
    # Before 1.0, any minor version may change the binary interface.
    set_target_properties(${target} PROPERTIES
      VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
  endif()
  # Libraries in a prefix of their own, such as ROCm's, are looked for where they were at build time.
  set_target_properties(${target} PROPERTIES
    INSTALL_RPATH "${rpath};${CMAKE_INSTALL_RPATH}" INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS ${target} ${export} LIBRARY DESTINATION "${CMAKE_INSTALL_LIBDIR}")
endfunction()

# The headers, the conformance suite's sources, and the files by which builds find them.
function(ferry_install_development_files)
  install(DIRECTORY "${PROJECT_SOURCE_DIR}/include/ferry" TYPE INCLUDE)

  set(suite_folder "${CMAKE_INSTALL_DATADIR}/ferry/suite")
  install(DIRECTORY "${PROJECT_SOURCE_DIR}/tests/conformance" DESTINATION "${suite_folder}/tests"
    FILES_MATCHING REGEX "\\.(h|cc)$" REGEX "(_test\\.cc|fixture\\.h)$" EXCLUDE)

  set(folder "${CMAKE_INSTALL_LIBDIR}/cmake/ferry")
  set(made "${PROJECT_BINARY_DIR}/install")
  install(EXPORT ferry NAMESPACE ferry:: FILE ferry-targets.cmake DESTINATION "${folder}")
  configure_package_config_file("${PROJECT_SOURCE_DIR}/cmake/ferry-config.cmake.in"
    "${made}/ferry-config.cmake" INSTALL_DESTINATION "${folder}" PATH_VARS suite_folder)
  write_basic_package_version_file("${made}/ferry-config-version.cmake"
    COMPATIBILITY SameMinorVersion)
  install(FILES "${made}/ferry-config.cmake" "${made}/ferry-config-version.cmake"
    DESTINATION "${folder}")

  file(RELATIVE_PATH headers_from_libraries
    "${CMAKE_INSTALL_FULL_LIBDIR}" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
  configure_file("${PROJECT_SOURCE_DIR}/cmake/ferry.pc.in" "${made}/ferry.pc" @ONLY)
  install(FILES "${made}/ferry.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
endfunction()
