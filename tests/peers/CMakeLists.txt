find_package(Python 3.10 REQUIRED COMPONENTS Interpreter)

add_library(bridge MODULE bridge.cpp)
target_link_libraries(bridge PRIVATE dwconv::dispatch dwconv_support)
add_library(bridge_scalar MODULE bridge.cpp)
target_link_libraries(bridge_scalar PRIVATE dwconv::dwconv dwconv_support)
target_compile_definitions(bridge_scalar PRIVATE DWCONV_SCALAR)
set_target_properties(bridge_scalar PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

add_test(NAME int8_peers COMMAND ${Python_EXECUTABLE} -m unittest -v test_peers WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(int8_peers PROPERTIES ENVIRONMENT DWCONV_BRIDGES=$<TARGET_FILE:bridge>:$<TARGET_FILE:bridge_scalar>)
