add_executable(demo demo.cpp)
target_link_libraries(demo PRIVATE dwconv::dwconv dwconv_support)
add_custom_target(run_demo COMMAND demo USES_TERMINAL)
add_test(NAME example_demo COMMAND demo)
