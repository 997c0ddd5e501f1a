// The board under the firmware: qemu's netduinoplus2, with semihosting for output.
#pragma once

#include <cstdint>

namespace board {

/// What the board runs. qemu's exit status tells the result.
bool program();

/// Pads with spaces to the width: on the left if it is positive, and on the right if not.
void print(const char* text, int width = 0);
void print(std::uint32_t number, int width = 0);

struct Cost {
  std::uint32_t instructions = 0, stack = 0;
};

/// Adds the call's instructions to the cost, and raises its stack to what the call used. With qemu's -icount,
/// a timer ticks once for each instruction.
void measure(void (*call)(const void*), const void* argument, Cost& cost);

template <class Function>
void measure(Cost& cost, const Function& function) {
  measure([](const void* own) { (*static_cast<const Function*>(own))(); }, &function, cost);
}

}  // namespace board
