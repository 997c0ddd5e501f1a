// The promises about the heap and the stack. A program of its own, since it replaces operator new.
#include <pthread.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <functional>
#include <new>
#include <vector>

#include "dwconv/depthwise.hpp"
#include "support/catch.hpp"
#include "support/trial.hpp"

namespace {

thread_local int allocations = 0;

void* counted(std::size_t size, std::size_t alignment) {
  ++allocations;
  return std::aligned_alloc(alignment, (size / alignment + 1) * alignment);
}

struct Usage {
  std::function<void()> call;
  const unsigned char* top = nullptr;
  int allocations = 0;
  std::ptrdiff_t stack = 0;
};

/// Runs the call on a poisoned stack, and sees how much of the poison is gone.
Usage usage_of(std::function<void()> call) {
  Usage usage{std::move(call)};
  const support::GuardedPages stack(1 << 20);
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  REQUIRE(pthread_attr_setstack(&attributes, stack.begin(), 1 << 20) == 0);
  const auto body = [](void* argument) -> void* {
    Usage& own = *static_cast<Usage*>(argument);
    own.top = static_cast<const unsigned char*>(__builtin_frame_address(0));
    own.call();
    own.allocations = allocations;
    return nullptr;
  };
  pthread_t thread{};
  REQUIRE(pthread_create(&thread, &attributes, body, &usage) == 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
  usage.stack = usage.top - std::find_if(stack.begin(), stack.end(),
                                         [](unsigned char byte) { return byte != support::kPoison; });
  return usage;
}

}  // namespace

// The nothrow and array forms call these.
// NOLINTBEGIN(clang-analyzer-unix.MismatchedDeallocator): this operator new is aligned_alloc
DWCONV_NOINLINE void* operator new(std::size_t size) { return counted(size, alignof(std::max_align_t)); }
DWCONV_NOINLINE void* operator new(std::size_t size, std::align_val_t alignment) {
  return counted(size, static_cast<std::size_t>(alignment));
}
DWCONV_NOINLINE void operator delete(void* memory) noexcept { std::free(memory); }
DWCONV_NOINLINE void operator delete(void* memory, std::size_t /*size*/) noexcept { std::free(memory); }
DWCONV_NOINLINE void operator delete(void* memory, std::align_val_t /*alignment*/) noexcept {
  std::free(memory);
}
// NOLINTEND(clang-analyzer-unix.MismatchedDeallocator)

TEMPLATE_TEST_CASE("no heap, and at most 64 KiB of stack", "[resources]", float, dwconv::half,
                   dwconv::bfloat16, std::int8_t) {
  using Conv = support::AnyConv<TestType>;
  support::Random random(1);
  for (int i = 0; i < 600; ++i) {
    const auto layout = i % 2 == 0 ? dwconv::Layout::nchw : dwconv::Layout::nhwc;
    const auto kind = static_cast<support::Kind>(i % 3);
    support::Trial<TestType> trial(support::random_layer<TestType>(random, kind, 100000), layout, random);
    std::vector<std::byte> storage(Conv::storage_size(trial.operands()));
    std::vector<std::byte> workspace(Conv(trial.operands()).workspace_size(trial.x().shape()));
    const Usage usage = usage_of([&] {
      if constexpr (sizeof(TestType) == 1) {
        support::require(
            Conv(trial.operands(), dwconv::WeightStorage::in_place()).run(trial.x(), trial.y(), workspace));
      } else if (kind == support::Kind::depthwise) {
        support::require(
            dwconv::depthwise_conv_2d(trial.x(), trial.weight(), trial.bias(), trial.y(), trial.params()));
      }
      support::require(Conv(trial.operands(), storage).run(trial.x(), trial.y(), workspace));
    });
    REQUIRE(trial.fault() == support::kNoFault);
    REQUIRE(usage.allocations == 0);
    REQUIRE(usage.stack <= 65536);
  }
}

TEST_CASE("the heap and the stack are really watched", "[resources]") {
  const Usage usage = usage_of([] {
    const float weight = 1;
    static_cast<void>(
        dwconv::DepthwiseConv2d<float>::create(dwconv::chw(&weight, 1, 1, 1), {}, {}, dwconv::Layout::nchw));
    char large[70000] = {};
    __asm__ volatile("" : : "r"(large) : "memory");  // or the compiler drops it
  });
  CHECK(usage.allocations == 1);
  CHECK(usage.stack >= 70000);
}
