find_package(hwy 1.0 REQUIRED)

# Objects, so that tests can drive the channel without an engine.
add_library(ferry_host OBJECT backlog.cc board.cc channel.cc dispatcher.cc job.cc plugin.cc rally.cc)
add_subdirectory("${PROJECT_SOURCE_DIR}/kernels/host" kernels)
ferry_configure(ferry_host)
target_link_libraries(ferry_host PUBLIC hwy::hwy PkgConfig::hwloc Threads::Threads)
# AVX-512 pays only with the byte permutes of AVX3_DL, so older CPUs get AVX2; SSSE3 would only cost
# compile time. The kernels keep vectors in arrays, which scalable ones do not allow.
set(unwanted HWY_SSSE3 HWY_AVX3 HWY_SVE HWY_SVE2 HWY_SVE_256 HWY_SVE2_128 HWY_RVV)
list(JOIN unwanted "|" unwanted)
target_compile_definitions(ferry_host PUBLIC HWY_WANT_AVX3_DL "HWY_DISABLED_TARGETS=(${unwanted})")

target_sources(ferry PRIVATE $<TARGET_OBJECTS:ferry_host>)
target_link_libraries(ferry PRIVATE ferry_addresses hwy::hwy PkgConfig::hwloc)
