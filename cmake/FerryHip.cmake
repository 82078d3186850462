# Builds HIP source in up to three ways: `nvidia` (nvcc), `amd` (hipcc) and `emulated` (plain C++,
# for tests). FERRY_HIP_WAYS lists those in use.
#
# Only .hip files go to a GPU compiler, and by custom commands: CMake gives a file one language in
# a folder, and its HIP language does not work with Debian's layout of ROCm.

include_guard(GLOBAL)

find_program(FERRY_NVCC nvcc HINTS ${CUDAToolkit_ROOT} ENV CUDA_PATH PATHS /usr/local/cuda
  PATH_SUFFIXES bin)
find_program(FERRY_HIPCC hipcc HINTS ENV ROCM_PATH PATHS /opt/rocm PATH_SUFFIXES bin)
string(COMPARE NOTEQUAL "${FERRY_NVCC}" FERRY_NVCC-NOTFOUND found_nvcc)
string(COMPARE NOTEQUAL "${FERRY_HIPCC}" FERRY_HIPCC-NOTFOUND found_hipcc)
option(FERRY_HIP_NVIDIA "Build the HIP channel for NVIDIA GPUs, with nvcc" ${found_nvcc})
option(FERRY_HIP_AMD "Build the HIP channel for AMD GPUs, with hipcc" ${found_hipcc})

function(_ferry_require_compiler program)
  if(NOT program)
    message(FATAL_ERROR "${program}: set it to the compiler's path, or turn that GPU build off")
  endif()
endfunction()

function(_ferry_cuda_architecture_flags out)
  if(NOT CMAKE_CUDA_ARCHITECTURES)
    # PTX for the oldest card that CUDA 13 knows runs on every later one, and Hopper's machine code
    # comes from the same pass of the compiler.
    set(flags "-gencode=arch=compute_75,code=[sm_90,compute_75]")
  endif()
  foreach(architecture IN LISTS CMAKE_CUDA_ARCHITECTURES)
    if(NOT architecture MATCHES "^([0-9]+[a-z]?)(-real|-virtual)?$")
      list(APPEND flags -arch=${architecture})
      continue()
    endif()
    set(prefix -gencode=arch=compute_${CMAKE_MATCH_1},code=)
    if(NOT CMAKE_MATCH_2 STREQUAL "-virtual")
      list(APPEND flags ${prefix}sm_${CMAKE_MATCH_1})
    endif()
    if(NOT CMAKE_MATCH_2 STREQUAL "-real")
      list(APPEND flags ${prefix}compute_${CMAKE_MATCH_1})
    endif()
  endforeach()
  set(${out} "${flags}" PARENT_SCOPE)
endfunction()

# Each way is an interface library, ferry-hip-platform-WAY, and the command that compiles for it.
function(_ferry_define_hip_ways)
  set(ways "")
  set(host_flags -fPIC -fvisibility=hidden -Wall -Wextra -Wshadow)
  if(FERRY_WERROR)
    list(APPEND host_flags -Werror)
  endif()

  if(FERRY_HIP_NVIDIA)
    list(APPEND ways nvidia)
    _ferry_require_compiler("${FERRY_NVCC}")
    # This asks nvcc for its toolkit, since the one on the path may be a wrapper that lies elsewhere.
    set(CUDAToolkit_NVCC_EXECUTABLE "${FERRY_NVCC}")
    find_package(CUDAToolkit REQUIRED)
    add_library(ferry-hip-platform-nvidia INTERFACE)
    target_compile_definitions(ferry-hip-platform-nvidia INTERFACE FERRY_HIP_ON_CUDA)
    target_include_directories(ferry-hip-platform-nvidia
      SYSTEM INTERFACE ${CUDAToolkit_INCLUDE_DIRS})
    target_link_libraries(ferry-hip-platform-nvidia
      INTERFACE "${CUDA_cudart_static_LIBRARY}" Threads::Threads ${CMAKE_DL_LIBS} rt)
    _ferry_cuda_architecture_flags(architectures)
    list(JOIN host_flags "," joined)
    separate_arguments(extra NATIVE_COMMAND "${CMAKE_CUDA_FLAGS}")
    if(FERRY_WERROR)
      list(APPEND extra -Werror=all-warnings)
    endif()
    set(FERRY_HIP_COMPILE_nvidia ${CMAKE_CXX_COMPILER_LAUNCHER} "${FERRY_NVCC}" -x cu
      ${architectures} --expt-relaxed-constexpr -Xcompiler=${joined} ${extra} CACHE INTERNAL "")
  endif()

  if(FERRY_HIP_AMD)
    list(APPEND ways amd)
    _ferry_require_compiler("${FERRY_HIPCC}")
    file(REAL_PATH "${FERRY_HIPCC}" root)
    cmake_path(GET root PARENT_PATH root)
    cmake_path(GET root PARENT_PATH root)
    find_path(FERRY_ROCM_INCLUDE hip/hip_runtime.h HINTS "${root}/include" ENV ROCM_PATH
      PATHS /opt/rocm PATH_SUFFIXES include REQUIRED)
    find_library(FERRY_AMDHIP amdhip64 HINTS "${root}/lib" ENV ROCM_PATH
      PATHS /opt/rocm PATH_SUFFIXES lib REQUIRED)
    add_library(ferry-hip-platform-amd INTERFACE)
    target_compile_definitions(ferry-hip-platform-amd INTERFACE __HIP_PLATFORM_AMD__)
    target_include_directories(ferry-hip-platform-amd SYSTEM INTERFACE "${FERRY_ROCM_INCLUDE}")
    target_link_libraries(ferry-hip-platform-amd INTERFACE "${FERRY_AMDHIP}")
    set(architectures ${CMAKE_HIP_ARCHITECTURES})
    if(NOT architectures)
      set(architectures gfx90a)
    endif()
    list(TRANSFORM architectures PREPEND --offload-arch=)
    separate_arguments(extra NATIVE_COMMAND "${CMAKE_HIP_FLAGS}")
    # Left to itself, hipcc picks NVIDIA's platform wherever it finds nvcc and no AMD GPU.
    set(FERRY_HIP_COMPILE_amd "${CMAKE_COMMAND}" -E env HIP_PLATFORM=amd "${FERRY_HIPCC}" -x hip
      ${architectures} ${host_flags} -Wno-unused-command-line-argument ${extra} CACHE INTERNAL "")
  endif()

  if(FERRY_TESTS)
    list(APPEND ways emulated)
    # A misaligned access faults on a GPU, so it must here too.
    set(checks -fsanitize=alignment -fno-sanitize-recover=alignment)
    add_library(ferry-hip-platform-emulated INTERFACE)
    target_compile_options(ferry-hip-platform-emulated
      INTERFACE -O1 -fno-strict-aliasing -Wno-unknown-pragmas ${checks})
    target_link_options(ferry-hip-platform-emulated INTERFACE ${checks})
    target_link_libraries(ferry-hip-platform-emulated INTERFACE ferry-hip-emulation)
  endif()
  set(FERRY_HIP_WAYS "${ways}" CACHE INTERNAL "")
endfunction()
_ferry_define_hip_ways()

# Adds .hip and .cc sources to a target, built in one way.
function(ferry_hip_sources target way)
  ferry_configure(${target})
  target_link_libraries(${target} PRIVATE ferry-hip-platform-${way})
  set_target_properties(${target} PROPERTIES LINKER_LANGUAGE CXX CXX_VISIBILITY_PRESET hidden)
  if(NOT way STREQUAL "emulated")
    set_target_properties(${target} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  endif()
  set(definitions "$<TARGET_PROPERTY:${target},COMPILE_DEFINITIONS>")
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${target}.objects")
  foreach(source IN LISTS ARGN)
    cmake_path(ABSOLUTE_PATH source)
    cmake_path(GET source FILENAME name)
    if(NOT name MATCHES "\\.hip$")
      target_sources(${target} PRIVATE "${source}")
    elseif(way STREQUAL "emulated")
      set_source_files_properties("${source}" PROPERTIES LANGUAGE CXX)
      target_sources(${target} PRIVATE "${source}")
    else()
      set(object "${folder}/${name}.o")
      file(MAKE_DIRECTORY "${folder}")
      set(compile ${FERRY_HIP_COMPILE_${way}})
      # Only a file that asks for Hopper's own instructions pays for a second pass of nvcc.
      file(STRINGS "${source}" asks_for_hopper REGEX "__CUDA_ARCH__ >= 900")
      if(asks_for_hopper)
        list(TRANSFORM compile REPLACE "^-gencode=arch=compute_75,code=.sm_90,.*"
          "-gencode=arch=compute_75,code=compute_75;-gencode=arch=compute_90,code=sm_90")
      endif()
      add_custom_command(OUTPUT "${object}"
        COMMAND ${compile} -std=c++20 -O3 $<IF:$<CONFIG:Debug>,-g,-DNDEBUG>
          "-I${PROJECT_SOURCE_DIR}" "-I${PROJECT_SOURCE_DIR}/include"
          "$<$<BOOL:${definitions}>:-D$<JOIN:${definitions},;-D>>"
          -MD -MF "${object}.d" -c "${source}" -o "${object}"
        DEPENDS "${source}"
        DEPFILE "${object}.d"
        COMMENT "Building ${name} for ${way}"
        COMMAND_EXPAND_LISTS VERBATIM)
      target_sources(${target} PRIVATE "${object}")
    endif()
  endforeach()
  ferry_compile_by_folder(${target})
endfunction()

# ferry_hip_program(NAME SOURCES file... [LIBRARIES library...] [WAYS way...])
#
# Makes a program NAME-WAY for each way in use, and lists them in NAME_TARGETS. `@WAY@` in a
# library's name stands for the way. FERRY_HIP_PLUGIN is the file name of the matching plugin.
function(ferry_hip_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES;WAYS")
  set(targets "")
  foreach(WAY IN LISTS FERRY_HIP_WAYS)
    if(arg_WAYS AND NOT WAY IN_LIST arg_WAYS)
      continue()
    endif()
    set(target ${name}-${WAY})
    add_executable(${target})
    string(CONFIGURE "${arg_LIBRARIES}" libraries @ONLY)
    target_link_libraries(${target} PRIVATE ${libraries})
    target_compile_definitions(${target} PRIVATE FERRY_HIP_PLUGIN="libferry-hip-${WAY}.so")
    ferry_hip_sources(${target} ${WAY} ${arg_SOURCES})
    if(ferry::ferry IN_LIST libraries)
      add_dependencies(${target} ferry-hip-${WAY})
    endif()
    list(APPEND targets ${target})
  endforeach()
  set(${name}_TARGETS "${targets}" PARENT_SCOPE)
endfunction()

# The same, with GoogleTest's `main`, for ctest. Programs for real GPUs leave the host's tests to the
# emulated one, and count as skipped on a machine without such a GPU.
function(ferry_hip_test name)
  ferry_hip_program(${name} ${ARGN} LIBRARIES GTest::gmock GTest::gtest_main)
  foreach(program IN LISTS ${name}_TARGETS)
    if(program STREQUAL "${name}-emulated")
      add_test(NAME ${program} COMMAND ${program})
    else()
      add_test(NAME ${program} COMMAND ${program} --gtest_filter=-*/Host)
      set_tests_properties(${program} PROPERTIES SKIP_REGULAR_EXPRESSION "no GPU")
    endif()
    set_tests_properties(${program} PROPERTIES TIMEOUT 600)
  endforeach()
endfunction()
