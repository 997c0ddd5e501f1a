#include "board.hpp"

#include <algorithm>
#include <cstring>

extern "C" char data_begin[], data_end[], data_in_flash[], bss_begin[], bss_end[], stack_top[];

namespace {

volatile std::uint32_t& device(std::uintptr_t address) {
  return *reinterpret_cast<volatile std::uint32_t*>(address);  // NOLINT(performance-no-int-to-ptr)
}

constexpr std::uintptr_t kCoprocessorAccess = 0xe000ed88;
constexpr std::uintptr_t kTimer = 0x40000000;
constexpr std::uintptr_t kTimerCount = kTimer + 0x24;
constexpr std::uintptr_t kTimerReload = kTimer + 0x2c;

void call_host(std::uint32_t operation, std::uintptr_t argument) {
  __asm__ volatile("mov r0, %0\n mov r1, %1\n bkpt 0xab"
                   :
                   : "r"(operation), "r"(argument)
                   : "r0", "r1", "memory");
}

[[noreturn]] void stop(bool success) {
  for (;;) call_host(0x18, success ? 0x20026 : 0x20023);
}

void fault() {
  board::print("fault\n");
  stop(false);
}

}  // namespace

extern "C" void abort() { stop(false); }

extern "C" [[noreturn]] void reset() {
  device(kCoprocessorAccess) = device(kCoprocessorAccess) | 0xfU << 20;  // the FPU
  __asm__ volatile("dsb\n isb");
  std::copy(+data_in_flash, data_in_flash + (data_end - data_begin), +data_begin);
  std::fill(+bss_begin, +bss_end, 0);
  device(kTimerReload) = 0xffffffff;
  device(kTimer) = 1;
  stop(board::program());
}

__attribute__((section(".vectors"), used)) const struct {
  char* stack;
  void (*handlers[3])();
} kVectors{stack_top, {reset, fault, fault}};

void board::print(const char* text, int width) {
  const auto write = [](const char* some) { call_host(4, reinterpret_cast<std::uintptr_t>(some)); };
  const auto length = static_cast<int>(std::strlen(text));
  for (int i = length; i < width; ++i) write(" ");
  write(text);
  for (int i = length; i < -width; ++i) write(" ");
}

void board::print(std::uint32_t number, int width) {
  char digits[11] = {};
  char* first = digits + 10;
  do {
    *--first = static_cast<char>('0' + number % 10);
  } while ((number /= 10) != 0);
  print(first, width);
}

void board::measure(void (*call)(const void*), const void* argument, Cost& cost) {
  constexpr std::uint32_t kPaint = 0x5aa55aa5;
  constexpr std::uint32_t kWatchedWords = 1024;
  volatile std::uint32_t* top = nullptr;
  __asm__ volatile("mov %0, sp" : "=r"(top));
  for (std::uint32_t i = 1; i <= kWatchedWords; ++i) *(top - i) = kPaint;
  const std::uint32_t start = device(kTimerCount);
  call(argument);
  cost.instructions += device(kTimerCount) - start;
  std::uint32_t used = kWatchedWords;
  while (used > 0 && *(top - used) == kPaint) --used;
  cost.stack = std::max(cost.stack, 4 * used);
}
