# A user's project. It gets dwconv from an installation, or, if FROM_GIT is set, by FetchContent.
cmake_minimum_required(VERSION 3.25)
project(consumer CXX)

if(FROM_GIT)
  include(FetchContent)
  FetchContent_Declare(dwconv GIT_REPOSITORY ${FROM_GIT} GIT_TAG ${TAG})
  set(flags_before "${CMAKE_CXX_FLAGS} ${CMAKE_CXX_STANDARD} ${CMAKE_BUILD_TYPE} ${BUILD_TESTING}")
  FetchContent_MakeAvailable(dwconv)
  if(TARGET dwconv_tests OR TARGET demo OR TARGET Catch2::Catch2 OR TARGET Eigen3::Eigen
     OR NOT flags_before STREQUAL "${CMAKE_CXX_FLAGS} ${CMAKE_CXX_STANDARD} ${CMAKE_BUILD_TYPE} ${BUILD_TESTING}")
    message(FATAL_ERROR "as a subproject, dwconv brought in more than itself")
  endif()
else()
  find_package(dwconv 0.1 REQUIRED)
  add_executable(dispatched main.cpp)
  target_link_libraries(dispatched PRIVATE dwconv::dispatch)
endif()

add_executable(header_only main.cpp)
target_link_libraries(header_only PRIVATE dwconv::dwconv)
