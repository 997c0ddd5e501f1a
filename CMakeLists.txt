cmake_minimum_required(VERSION 3.25)

file(READ include/dwconv/version.hpp version_header)
string(REGEX MATCH "MAJOR ([0-9]+).*MINOR ([0-9]+)\n.*PATCH ([0-9]+)\n" _ "${version_header}")
project(
  dwconv
  VERSION ${CMAKE_MATCH_1}.${CMAKE_MATCH_2}.${CMAKE_MATCH_3}
  DESCRIPTION "Depthwise 2D convolution on CPUs"
  LANGUAGES CXX)

option(DWCONV_INSTALL "Generate install rules" ${PROJECT_IS_TOP_LEVEL})
option(DWCONV_INSTALL_DISPATCH "Also build and install dwconv::dispatch" ON)

if(PROJECT_IS_TOP_LEVEL)
  option(BUILD_TESTING "Build the tests" ON)
  option(DWCONV_BUILD_EXAMPLES "Build the examples" ${BUILD_TESTING})
  option(DWCONV_BUILD_BENCHMARK "Build the benchmark" OFF)
  option(DWCONV_BUILD_PYTORCH "Build the PyTorch operator" OFF)
  option(DWCONV_BUILD_PEER_TESTS "Compare int8 with TFLite, CMSIS-NN and ONNX Runtime" OFF)
  option(DWCONV_BUILD_FUZZER "Build the libFuzzer target, with clang" OFF)
  set(CMAKE_CXX_STANDARD 17 CACHE STRING "The C++ standard to build with")
  set(CMAKE_CXX_EXTENSIONS OFF)
endif()

include(GNUInstallDirs)
include(cmake/dependencies.cmake)

add_library(dwconv INTERFACE)
add_library(dwconv::dwconv ALIAS dwconv)
target_include_directories(dwconv INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                            $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_compile_features(dwconv INTERFACE cxx_std_17)

# A microcontroller needs no xsimd, and has no use for run-time dispatch.
if(CMAKE_SYSTEM_NAME STREQUAL Generic)
  target_compile_definitions(dwconv INTERFACE DWCONV_MICROCONTROLLER)
  if(PROJECT_IS_TOP_LEVEL)
    add_subdirectory(examples/cortex_m4)
  endif()
  return()
endif()

dwconv_require(xsimd)
# Only xsimd's folder is taken. Debian's target for it also links a library, xtl, that does not exist.
target_include_directories(dwconv SYSTEM INTERFACE $<BUILD_INTERFACE:$<TARGET_PROPERTY:xsimd,INTERFACE_INCLUDE_DIRECTORIES>>)

include(cmake/dispatch.cmake)
if(DWCONV_INSTALL)
  include(cmake/install.cmake)
endif()

if(PROJECT_IS_TOP_LEVEL)
  # Layers, seeded data and error measures, for the tests, the examples and the benchmark.
  add_library(dwconv_support INTERFACE)
  target_include_directories(dwconv_support INTERFACE tests)
  target_compile_definitions(dwconv_support INTERFACE DWCONV_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

  enable_testing()
  if(BUILD_TESTING)
    add_subdirectory(tests)
  endif()
  if(DWCONV_BUILD_EXAMPLES)
    add_subdirectory(examples)
  endif()
  if(DWCONV_BUILD_PYTORCH)
    add_subdirectory(examples/pytorch)
  endif()
  if(DWCONV_BUILD_PEER_TESTS)
    add_subdirectory(tests/peers)
  endif()
  if(DWCONV_BUILD_FUZZER)
    add_subdirectory(tests/fuzz)
  endif()
  if(DWCONV_BUILD_BENCHMARK)
    add_subdirectory(bench)
  endif()
endif()
