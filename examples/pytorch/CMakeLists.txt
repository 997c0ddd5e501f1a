find_package(Python 3.10 REQUIRED COMPONENTS Interpreter)
dwconv_find_openmp(REQUIRED)

# PyTorch's own CMake package would ask for CUDA whenever the wheel has it, so only its folder is looked up.
execute_process(
  COMMAND ${Python_EXECUTABLE} -c "import os, torch; print(os.path.dirname(torch.__file__), end='')"
  OUTPUT_VARIABLE torch_dir COMMAND_ERROR_IS_FATAL ANY)

add_library(dwconv_torch MODULE op.cpp)
target_compile_features(dwconv_torch PRIVATE cxx_std_20)
target_include_directories(dwconv_torch SYSTEM PRIVATE ${torch_dir}/include)
target_link_directories(dwconv_torch PRIVATE ${torch_dir}/lib)
target_link_libraries(dwconv_torch PRIVATE dwconv::dispatch torch_cpu c10 dwconv_openmp)

add_test(NAME pytorch_operator COMMAND ${Python_EXECUTABLE} -m unittest -v test_op WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(pytorch_operator PROPERTIES ENVIRONMENT DWCONV_TORCH_LIBRARY=$<TARGET_FILE:dwconv_torch>)

if(TARGET mobilenet)
  add_test(NAME pytorch_mobilenet COMMAND ${Python_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/check_mobilenet.py $<TARGET_FILE:mobilenet>)
endif()
