dwconv_require(Catch2)

add_executable(dwconv_tests api_test.cpp checks_test.cpp dtypes_test.cpp golden_test.cpp kernels_test.cpp reference_test.cpp)
target_link_libraries(dwconv_tests PRIVATE dwconv::dispatch dwconv_support Catch2::Catch2WithMain)
dwconv_add_kernels(dwconv_tests scalar float half bfloat16)

add_executable(dwconv_header_only_tests header_only_test.cpp)
target_link_libraries(dwconv_header_only_tests PRIVATE dwconv::dwconv dwconv_support Catch2::Catch2WithMain)

list(APPEND CMAKE_MODULE_PATH ${Catch2_DIR} ${Catch2_SOURCE_DIR}/extras)
include(Catch)
catch_discover_tests(dwconv_tests)
catch_discover_tests(dwconv_header_only_tests)
