set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI QUIET COMPONENTS CXX)
pkg_search_module(starpu QUIET IMPORTED_TARGET starpumpi-1.4 starpumpi-1.3)
if(NOT MPI_FOUND OR NOT starpu_FOUND OR NOT TARGET ferry_fabric)
  ferry_skipped_example(example-starpu "StarPU-MPI and libfabric")
  return()
endif()

add_executable(example-starpu main.cc problem.cc rank.cc)
ferry_configure(example-starpu)
target_compile_options(example-starpu PRIVATE -O1)
target_link_libraries(example-starpu PRIVATE ferry::ferry PkgConfig::starpu MPI::MPI_CXX)
add_dependencies(example-starpu ferry_fabric)

# All ranks share this machine's few cores, reach one another only there, and may run as root.
set(environment
  OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
  OMPI_MCA_rmaps_base_oversubscribe=1 OMPI_MCA_hwloc_base_binding_policy=none
  OMPI_MCA_plm=isolated OMPI_MCA_oob_tcp_if_include=lo OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader
  OMPI_MCA_btl_vader_single_copy_mechanism=none OMPI_MCA_oob_tcp_disable_ipv6_family=1
  STARPU_NCPU=1 STARPU_NCUDA=0 STARPU_NOPENCL=0 STARPU_WORKERS_NOBIND=1 STARPU_SILENT=1)
# mpirun listens on every interface, so where it may, the test gets a network with only loopback.
set(isolated unshare --map-root-user --net sh -c "ip link set lo up && exec \"$@\"" sh)
execute_process(COMMAND ${isolated} true RESULT_VARIABLE refused OUTPUT_QUIET ERROR_QUIET)
if(refused)
  set(isolated "")
endif()
foreach(ranks 2 4)
  set(test example-starpu-${ranks})
  add_test(NAME ${test} COMMAND ${isolated} "${MPIEXEC_EXECUTABLE}" ${MPIEXEC_NUMPROC_FLAG}
    ${ranks} $<TARGET_FILE:example-starpu> tcp lo)
  set_tests_properties(${test} PROPERTIES LABELS mpi TIMEOUT 300 PROCESSORS ${ranks}
    ENVIRONMENT "${environment};STARPU_HOME=${CMAKE_CURRENT_BINARY_DIR}/${test}")
endforeach()
