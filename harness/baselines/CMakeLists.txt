# The programs behind `ferry bench --peers`, one for each library that CMake finds. They are never
# installed, and without the tests they are built only as the target ferry_peers.
add_custom_target(ferry_peers)
add_dependencies(ferry_peers ferry_program)

add_library(ferry_baseline STATIC EXCLUDE_FROM_ALL baseline.cc)
ferry_configure(ferry_baseline)
target_compile_options(ferry_baseline PRIVATE -Og)
target_link_libraries(ferry_baseline PUBLIC ferry_harness)

# ferry_peer(NAME LIBRARY...) makes ferry-peer-NAME of NAME.cc.
function(ferry_peer name)
  add_executable(ferry-peer-${name} EXCLUDE_FROM_ALL ${name}.cc)
  ferry_configure(ferry-peer-${name})
  target_link_libraries(ferry-peer-${name} PRIVATE ferry_baseline ${ARGN})
  add_dependencies(ferry_peers ferry-peer-${name})
endfunction()

find_package(OpenMP QUIET COMPONENTS CXX)
if(OpenMP_CXX_FOUND)
  ferry_peer(loops OpenMP::OpenMP_CXX)

  find_path(HPTT_INCLUDE_DIR hptt.h HINTS ${HPTT_ROOT} PATH_SUFFIXES include)
  find_library(HPTT_LIBRARY hptt HINTS ${HPTT_ROOT} PATH_SUFFIXES lib)
  if(HPTT_INCLUDE_DIR AND HPTT_LIBRARY)
    ferry_peer(hptt "${HPTT_LIBRARY}" OpenMP::OpenMP_CXX)
    target_include_directories(ferry-peer-hptt SYSTEM PRIVATE "${HPTT_INCLUDE_DIR}")
  endif()
endif()

set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI QUIET COMPONENTS CXX)
# The transport is chosen with Open MPI's own options.
if(MPI_CXX_FOUND AND MPI_CXX_INCLUDE_DIRS MATCHES "openmpi|ompi")
  ferry_peer(mpi MPI::MPI_CXX)
  target_compile_definitions(ferry-peer-mpi PRIVATE FERRY_MPIEXEC="${MPIEXEC_EXECUTABLE}")
  target_compile_options(ferry-peer-mpi PRIVATE -Og)
endif()

find_package(Realm QUIET)
if(Realm_FOUND)
  ferry_peer(realm Realm::Realm)
  target_compile_options(ferry-peer-realm PRIVATE -O1)
endif()

if("nvidia" IN_LIST FERRY_HIP_WAYS)
  ferry_peer(cub)
  ferry_hip_sources(ferry-peer-cub nvidia cub.hip)
endif()
