# dwconv_require(<package>) looks with find_package first. A missing package comes from conda-forge, into the
# build folder, if dwconv is the top-level project and a conda client is on PATH; otherwise from a pinned tag.
include(FetchContent)

# For each package: a target, the oldest version that works, its name on conda-forge, its repository and tag.
set(dwconv_xsimd xsimd 8.1 "xsimd>=14" xtensor-stack/xsimd 14.2.0)
set(dwconv_Eigen3 Eigen3::Eigen 3.4 "eigen>=3.4" libeigen/eigen 5.0.1)
set(dwconv_Catch2 Catch2::Catch2WithMain 3 "catch2>=3,<4" catchorg/Catch2 v3.11.0)
set(dwconv_benchmark benchmark::benchmark 1.7 "benchmark>=1.7" google/benchmark v1.9.4)

if(PROJECT_IS_TOP_LEVEL)
  find_program(DWCONV_CONDA NAMES micromamba mamba conda DOC "The conda client; OFF for none")
endif()

# Each package gets a prefix of its own, so that its headers never hide those of another that was found.
function(dwconv_conda_install package spec)
  set(prefix ${PROJECT_BINARY_DIR}/conda/${package})
  if(NOT EXISTS ${prefix}/include)
    message(STATUS "Getting ${spec} from conda-forge")
    execute_process(COMMAND ${DWCONV_CONDA} create --yes --quiet --prefix ${prefix} --override-channels --channel
                            conda-forge ${spec} OUTPUT_QUIET COMMAND_ERROR_IS_FATAL ANY)
  endif()
  find_package(${package} CONFIG REQUIRED GLOBAL PATHS ${prefix} NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH)
endfunction()

# conda-forge's libraries need its libstdc++, which is often newer than the compiler's.
function(dwconv_use_own_runtime package target)
  cmake_path(SET folder NORMALIZE "${${package}_DIR}/../..")
  if(EXISTS ${folder}/libstdc++.so)
    target_link_options(${target} INTERFACE -L${folder} LINKER:-rpath,${folder})
  endif()
endfunction()

function(dwconv_require package)
  list(POP_FRONT dwconv_${package} target oldest spec repository tag)
  if(TARGET ${target})
    return()
  endif()

  # Eigen and xsimd refuse a request for an older major version, and a range works with only some of them.
  if(package MATCHES "xsimd|Eigen3")
    find_package(${package} CONFIG QUIET GLOBAL)
    if(${package}_FOUND AND ${package}_VERSION VERSION_LESS oldest)
      message(FATAL_ERROR "dwconv needs ${package} ${oldest} or later, but found ${${package}_VERSION} in ${${package}_DIR}")
    endif()
  else()
    find_package(${package} ${oldest} CONFIG QUIET GLOBAL)
  endif()

  # A cross build can use only the packages that are nothing but headers.
  if(NOT ${package}_FOUND AND PROJECT_IS_TOP_LEVEL AND DWCONV_CONDA
     AND (NOT CMAKE_CROSSCOMPILING OR package MATCHES "xsimd|Eigen3"))
    dwconv_conda_install(${package} ${spec})
  elseif(NOT ${package}_FOUND)
    set(BENCHMARK_ENABLE_TESTING OFF)
    set(BENCHMARK_ENABLE_INSTALL OFF)
    set(host github.com)
    if(package STREQUAL Eigen3)
      set(host gitlab.com)
    endif()
    FetchContent_Declare(${package} GIT_REPOSITORY https://${host}/${repository}.git GIT_TAG ${tag} GIT_SHALLOW ON SYSTEM)
    FetchContent_MakeAvailable(${package})
    return()
  endif()
  dwconv_use_own_runtime(${package} ${target})
endfunction()

# OpenMP by its flag, not by the path of its library: conda-forge's packages and PyTorch bring their own.
# Arguments go to find_package; without OpenMP the target is empty.
function(dwconv_find_openmp)
  find_package(OpenMP ${ARGN})
  if(NOT TARGET dwconv_openmp)
    add_library(dwconv_openmp INTERFACE)
  endif()
  if(OpenMP_CXX_FOUND)
    separate_arguments(flags NATIVE_COMMAND "${OpenMP_CXX_FLAGS}")
    target_compile_options(dwconv_openmp INTERFACE ${flags})
    target_link_options(dwconv_openmp INTERFACE ${flags})
  endif()
endfunction()
