find_program(DWCONV_QEMU_ARM qemu-system-arm REQUIRED)
find_program(DWCONV_SIZE arm-none-eabi-size REQUIRED)

# No system calls are linked, so any use of the heap is an error from the linker.
function(add_firmware name)
  add_executable(${name} board.cpp ${ARGN})
  target_link_libraries(${name} PRIVATE dwconv::dwconv)
  target_link_options(${name} PRIVATE -nostartfiles -T ${CMAKE_CURRENT_SOURCE_DIR}/board.ld LINKER:--gc-sections)
endfunction()

add_firmware(firmware main.cpp)

set(footprints nothing int8_depthwise int8_separable float_depthwise)
foreach(footprint ${footprints})
  add_firmware(${footprint} footprint.cpp)
  target_compile_definitions(${footprint} PRIVATE FOOTPRINT=${footprint})
endforeach()

add_custom_target(
  run_firmware
  COMMAND ${DWCONV_QEMU_ARM} -M netduinoplus2 -nic none -display none -semihosting -icount shift=0,align=off,sleep=off
          -kernel $<TARGET_FILE:firmware>
  COMMAND ${CMAKE_COMMAND} -DSIZE=${DWCONV_SIZE} -DNM=${CMAKE_NM} -P ${CMAKE_CURRENT_SOURCE_DIR}/footprint.cmake
  DEPENDS firmware ${footprints}
  USES_TERMINAL)
