// The bottom of the library: the index type, inlining hints and the per-target namespace.
#pragma once

#include <cstddef>

#define DWCONV_INLINE __attribute__((always_inline)) inline
#define DWCONV_NOINLINE __attribute__((noinline))
#define DWCONV_LIKELY(condition) (__builtin_expect(static_cast<long>(condition), 1) != 0)
#define DWCONV_UNLIKELY(condition) (__builtin_expect(static_cast<long>(condition), 0) != 0)

// Register tiles are small arrays. They reach registers only once their loops are fully unrolled. Under a
// sanitizer that would gain little and take minutes to compile.
#ifdef __has_feature
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer) || __has_feature(memory_sanitizer)
#define DWCONV_SANITIZED
#endif
#endif
#if defined(DWCONV_SANITIZED) || defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define DWCONV_UNROLL
#elif defined(__clang__)
#define DWCONV_UNROLL _Pragma("clang loop unroll(full)")
#else
#define DWCONV_UNROLL _Pragma("GCC unroll 128")
#endif

// Memory is scarce there, so kernels keep next to nothing on the stack.
#if defined(__ARM_ARCH_PROFILE) && __ARM_ARCH_PROFILE == 'M' && !defined(DWCONV_MICROCONTROLLER)
#define DWCONV_MICROCONTROLLER
#endif

// Code that runs once for each call. On a microcontroller it is compiled for size, and keeps its stack to
// itself.
#ifdef DWCONV_MICROCONTROLLER
#define DWCONV_SETUP __attribute__((cold, noinline)) inline
#else
#define DWCONV_SETUP inline
#endif

// The linker keeps one copy of each inline function, and it may be the one built with the widest -m flags.
// So every function is either forced inline or lives in a namespace named after those flags. Plain data
// types stay outside it, which lets source files with different flags pass them to one another.
#if defined(DWCONV_MICROCONTROLLER)
#define DWCONV_FLAGS for_microcontroller
#elif defined(DWCONV_SCALAR)
#define DWCONV_FLAGS for_scalar
#elif defined(__AVX512BF16__) && defined(__AVX512VNNI__)
#define DWCONV_FLAGS for_avx512_bf16_vnni
#elif defined(__AVX512BF16__)
#define DWCONV_FLAGS for_avx512_bf16
#elif defined(__AVX512VNNI__)
#define DWCONV_FLAGS for_avx512_vnni
#elif defined(__AVX512BW__) && defined(__AVX512DQ__) && defined(__AVX512VL__)
#define DWCONV_FLAGS for_avx512
#elif defined(__AVX512F__)
#define DWCONV_FLAGS for_avx512f
#elif defined(__AVX2__) && defined(__FMA__) && defined(__F16C__)
#define DWCONV_FLAGS for_avx2_fma_f16c
#elif defined(__AVX2__) && defined(__FMA__)
#define DWCONV_FLAGS for_avx2_fma
#elif defined(__AVX2__)
#define DWCONV_FLAGS for_avx2
#elif defined(__FMA__)
#define DWCONV_FLAGS for_fma
#elif defined(__AVX__)
#define DWCONV_FLAGS for_avx
#elif defined(__ARM_FEATURE_DOTPROD)
#define DWCONV_FLAGS for_dotprod
#elif defined(__SSE3__)
#define DWCONV_FLAGS for_sse3_to_sse4
#else
#define DWCONV_FLAGS for_baseline
#endif

#define DWCONV_PASTE(a, b) a##b
#define DWCONV_JOIN(a, b) DWCONV_PASTE(a, b)
#ifdef DWCONV_DISPATCH
#define DWCONV_TARGET DWCONV_JOIN(DWCONV_FLAGS, _dispatch)
#else
#define DWCONV_TARGET DWCONV_FLAGS
#endif

namespace dwconv {

/// Extents, strides and coordinates: signed and as wide as a pointer.
using Index = std::ptrdiff_t;

namespace detail {
#ifdef DWCONV_MICROCONTROLLER
constexpr bool kMicrocontroller = true;
#else
constexpr bool kMicrocontroller = false;
#endif
}  // namespace detail

}  // namespace dwconv
