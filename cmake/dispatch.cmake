# dwconv::dispatch: the kernels compiled once for each instruction set, and chosen at run time.
set(dwconv_dispatch_sources ${PROJECT_SOURCE_DIR}/include/dwconv/dispatch)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64|amd64")
  # -march overrides any that the user has set for the whole build.
  set(dwconv_flags_baseline -march=x86-64)
  set(dwconv_flags_avx2 ${dwconv_flags_baseline} -mavx2 -mfma -mf16c)
  set(dwconv_flags_avx512 ${dwconv_flags_avx2} -mavx512f -mavx512cd -mavx512bw -mavx512dq -mavx512vl)
  set(dwconv_flags_avx512_vnni ${dwconv_flags_avx512} -mavx512vnni)
  set(dwconv_flags_avx512_bf16 ${dwconv_flags_avx512_vnni} -mavx512bf16)
endif()
set(dwconv_flags_scalar ${dwconv_flags_baseline} -DDWCONV_SCALAR)

# Adds to `target` the kernels of one level for the element types that follow.
function(dwconv_add_kernels target level)
  foreach(element ${ARGN})
    set(object dwconv_${level}_${element})
    add_library(${object} OBJECT EXCLUDE_FROM_ALL ${dwconv_dispatch_sources}/kernels.cpp)
    target_link_libraries(${object} PRIVATE dwconv)
    target_compile_definitions(${object} PRIVATE DWCONV_DISPATCH DWCONV_LEVEL=${level} DWCONV_ELEMENT=${element})
    # A build with no type would otherwise install kernels that are not optimized at all.
    target_compile_options(${object} PRIVATE ${dwconv_flags_${level}} -fno-exceptions $<$<NOT:$<CONFIG:Debug>>:-O2>)
    # Link-time optimization would mix the flags again.
    set_target_properties(${object} PROPERTIES POSITION_INDEPENDENT_CODE ON INTERPROCEDURAL_OPTIMIZATION OFF
                                               CXX_VISIBILITY_PRESET hidden)
    target_sources(${target} PRIVATE $<TARGET_OBJECTS:${object}>)
  endforeach()
endfunction()

add_library(dwconv_dispatch STATIC ${dwconv_dispatch_sources}/select.cpp)
add_library(dwconv::dispatch ALIAS dwconv_dispatch)
target_link_libraries(dwconv_dispatch PUBLIC dwconv)
target_compile_definitions(dwconv_dispatch PUBLIC DWCONV_DISPATCH)
target_compile_options(dwconv_dispatch PRIVATE ${dwconv_flags_baseline})
set_target_properties(dwconv_dispatch PROPERTIES EXPORT_NAME dispatch POSITION_INDEPENDENT_CODE ON)
if(NOT (DWCONV_INSTALL AND DWCONV_INSTALL_DISPATCH))
  set_target_properties(dwconv_dispatch PROPERTIES EXCLUDE_FROM_ALL ON)
endif()

dwconv_add_kernels(dwconv_dispatch baseline float half bfloat16 int8)
if(DEFINED dwconv_flags_avx2)
  dwconv_add_kernels(dwconv_dispatch avx2 float half bfloat16 int8)
  dwconv_add_kernels(dwconv_dispatch avx512 float half bfloat16 int8)
  dwconv_add_kernels(dwconv_dispatch avx512_vnni int8)
  dwconv_add_kernels(dwconv_dispatch avx512_bf16 bfloat16)
endif()
