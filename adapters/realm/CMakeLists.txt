# What needs no Realm, so that it is tested everywhere.
add_library(ferry_realm_translation OBJECT EXCLUDE_FROM_ALL
  translation/domain_cache.cc translation/instance.cc translation/move.cc)
ferry_configure(ferry_realm_translation)

find_package(Realm 25.6 EXACT)
if(NOT Realm_FOUND)
  return()
endif()

# The module calls Realm's internals, so it is shared or static as Realm is.
add_library(ferry_realm ${Realm_LIBRARY_TYPE}
  channel.cc memories.cc module.cc mover.cc reader.cc request.cc workers.cc
  $<TARGET_OBJECTS:ferry_realm_translation>)
add_library(ferry::realm ALIAS ferry_realm)
ferry_configure(ferry_realm)
set_target_properties(ferry_realm PROPERTIES OUTPUT_NAME ferry-realm)
target_link_libraries(ferry_realm PUBLIC ferry::ferry PRIVATE $<BUILD_INTERFACE:Realm::Realm>)
# No program calls the module, so the linker has to be told to keep it.
if(Realm_LIBRARY_TYPE STREQUAL SHARED)
  target_link_options(ferry_realm
    INTERFACE "LINKER:--no-as-needed"
    # Realm keeps pointers into the module after it unloads it.
    PRIVATE "LINKER:-z,nodelete" "LINKER:-Bsymbolic-functions")
else()
  target_link_options(ferry_realm INTERFACE "LINKER:--undefined=realm_module_version")
endif()
ferry_install(ferry_realm)
