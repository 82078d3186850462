# Finds an installed Realm with its internal headers, through Realm_ROOT or CMAKE_PREFIX_PATH.
# Defines the target Realm::Realm, Realm_VERSION, and Realm_LIBRARY_TYPE: SHARED or STATIC.

find_path(Realm_INCLUDE_DIR realm/transfer/transfer.h)
find_path(Realm_DEFINES_DIR realm_defines.h HINTS "${Realm_INCLUDE_DIR}")
find_library(Realm_LIBRARY realm)
mark_as_advanced(Realm_INCLUDE_DIR Realm_DEFINES_DIR Realm_LIBRARY)

set(Realm_LIBRARY_TYPE SHARED)
if(Realm_LIBRARY MATCHES "\\.a$")
  set(Realm_LIBRARY_TYPE STATIC)
endif()

set(Realm_INTERNALS_VISIBLE TRUE)
set(realm_advice "Only its module for Realm is left out of Ferry.")
if(Realm_DEFINES_DIR)
  file(STRINGS "${Realm_DEFINES_DIR}/realm_defines.h" realm_defines REGEX "^#define")
  if(realm_defines MATCHES "REALM_VERSION \"[^0-9]*([0-9]+)\\.0?([0-9]+)")
    set(Realm_VERSION "${CMAKE_MATCH_1}.${CMAKE_MATCH_2}")
  endif()
  if(Realm_LIBRARY_TYPE STREQUAL SHARED AND realm_defines MATCHES REALM_LIMIT_SYMBOL_VISIBILITY)
    set(Realm_INTERNALS_VISIBLE FALSE)
    set(realm_advice "Build a shared Realm with -DREALM_LIMIT_SYMBOL_VISIBILITY=OFF.")
  endif()
endif()

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(Realm
  REQUIRED_VARS Realm_LIBRARY Realm_INCLUDE_DIR Realm_DEFINES_DIR Realm_INTERNALS_VISIBLE
  VERSION_VAR Realm_VERSION
  REASON_FAILURE_MESSAGE "${realm_advice}")

if(Realm_FOUND AND NOT TARGET Realm::Realm)
  find_package(Threads REQUIRED)
  add_library(Realm::Realm UNKNOWN IMPORTED)
  set_target_properties(Realm::Realm PROPERTIES
    IMPORTED_LOCATION "${Realm_LIBRARY}"
    INTERFACE_INCLUDE_DIRECTORIES "${Realm_INCLUDE_DIR};${Realm_DEFINES_DIR}"
    INTERFACE_LINK_LIBRARIES "Threads::Threads;${CMAKE_DL_LIBS}")
endif()
