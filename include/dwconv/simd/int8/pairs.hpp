// simd: int8 in ordinary registers, each holding a pair of 16-bit values. Arm's DSP extension has an
// instruction for each of these.
#pragma once

#include <cstdint>
#include <cstring>
#include <type_traits>

#include "dwconv/core/arithmetic.hpp"

namespace dwconv::detail {
inline namespace DWCONV_TARGET {
namespace simd {

/// Byte i of memory is bits 8i to 8i + 7.
template <Index Count>
DWCONV_INLINE std::uint32_t load_bytes(const std::int8_t* source) {
  if constexpr (Count == 3) return load_bytes<2>(source) | load_bytes<1>(source + 2) << 16;
  std::conditional_t<Count == 1, std::uint8_t, std::conditional_t<Count == 2, std::uint16_t, std::uint32_t>>
      bytes = 0;
  std::memcpy(&bytes, source, sizeof bytes);
  return __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? bytes : __builtin_bswap32(bytes) >> (32 - 8 * Count);
}

template <Index Count>
DWCONV_INLINE void store_bytes(std::int8_t* target, std::uint32_t bytes) {
  if constexpr (__BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__) bytes = __builtin_bswap32(bytes);
  std::memcpy(target, &bytes, Count);
}

/// Sums are unsigned, so that they wrap around.
using Total = std::uint32_t;

#ifdef __ARM_FEATURE_SIMD32
using Pair = std::uint32_t;

DWCONV_INLINE Pair pair_of(std::int32_t low, std::int32_t high) {
  return (static_cast<Pair>(low) & 0xffffU) | static_cast<Pair>(high) << 16;
}

/// Bytes First and First + 2.
template <int First>
DWCONV_INLINE Pair widen(std::uint32_t bytes) {
  Pair pair;
  __asm__ volatile("sxtb16 %0, %1, ror %2" : "=r"(pair) : "r"(bytes), "i"(8 * First));
  return pair;
}

template <int First>
DWCONV_INLINE Pair widen(std::uint32_t bytes, Pair addend) {
  Pair pair;
  __asm__ volatile("sxtab16 %0, %1, %2, ror %3" : "=r"(pair) : "r"(addend), "r"(bytes), "i"(8 * First));
  return pair;
}

DWCONV_INLINE void add_each(Total& low, Total& high, Pair a, Pair b) {
  __asm__ volatile("smlabb %0, %1, %2, %0" : "+r"(low) : "r"(a), "r"(b));
  __asm__ volatile("smlatt %0, %1, %2, %0" : "+r"(high) : "r"(a), "r"(b));
}

DWCONV_INLINE Total add_both(Total sum, Pair a, Pair b) {
  Total result;
  __asm__ volatile("smlad %0, %1, %2, %3" : "=r"(result) : "r"(a), "r"(b), "r"(sum));
  return result;
}

/// The upper half of a * b + upper * 2^32 + lower.
DWCONV_INLINE std::int32_t multiply_add_high(std::int32_t a, std::int32_t b, std::uint32_t upper,
                                             std::uint32_t lower) {
  __asm__("smlal %0, %1, %2, %3" : "+r"(lower), "+r"(upper) : "r"(a), "r"(b));
  return static_cast<std::int32_t>(upper);
}

/// Clamps to 0 and 255.
DWCONV_INLINE std::uint32_t saturated_byte(std::int32_t value) {
  __asm__("usat %0, #8, %0" : "+r"(value));
  return static_cast<std::uint32_t>(value);
}

/// To each byte, adds that of `first`, stopping at 255, and then that of `second`, wrapping around.
DWCONV_INLINE std::uint32_t add_to_bytes(std::uint32_t bytes, std::uint32_t first, std::uint32_t second) {
  __asm__("uqadd8 %0, %0, %1" : "+r"(bytes) : "r"(first));
  __asm__("uadd8 %0, %0, %1" : "+r"(bytes) : "r"(second) : "cc");
  return bytes;
}
#else
struct Pair {
  std::int16_t low, high;
};

DWCONV_INLINE Pair pair_of(std::int32_t low, std::int32_t high) {
  return {static_cast<std::int16_t>(low), static_cast<std::int16_t>(high)};
}

template <int First>
DWCONV_INLINE Pair widen(std::uint32_t bytes, Pair addend = {}) {
  return pair_of(static_cast<std::int8_t>(bytes >> 8 * First) + addend.low,
                 static_cast<std::int8_t>(bytes >> (8 * First + 16)) + addend.high);
}

DWCONV_INLINE void add_each(Total& low, Total& high, Pair a, Pair b) {
  low += static_cast<Total>(std::int32_t{a.low} * b.low);
  high += static_cast<Total>(std::int32_t{a.high} * b.high);
}

DWCONV_INLINE Total add_both(Total sum, Pair a, Pair b) {
  add_each(sum, sum, a, b);
  return sum;
}

DWCONV_INLINE std::int32_t multiply_add_high(std::int32_t a, std::int32_t b, std::uint32_t upper,
                                             std::uint32_t lower) {
  return static_cast<std::int32_t>(static_cast<std::uint32_t>((std::int64_t{a} * b + lower) >> 32) + upper);
}

DWCONV_INLINE std::uint32_t saturated_byte(std::int32_t value) {
  return static_cast<std::uint32_t>(max(0, min(value, 255)));
}

DWCONV_INLINE std::uint32_t add_to_bytes(std::uint32_t bytes, std::uint32_t first, std::uint32_t second) {
  std::uint32_t result = 0;
  for (int shift = 0; shift < 32; shift += 8) {
    const auto sum = static_cast<std::int32_t>((bytes >> shift & 255U) + (first >> shift & 255U));
    result |= ((saturated_byte(sum) + (second >> shift)) & 255U) << shift;
  }
  return result;
}
#endif

/// Four values, widened.
struct WideQuad {
  Pair even, odd;

  DWCONV_INLINE static WideQuad of(std::uint32_t bytes) { return {widen<0>(bytes), widen<1>(bytes)}; }
};

/// *next++, for which g++ would take three instructions.
DWCONV_INLINE WideQuad load_next(const WideQuad*& next) {
#if defined(__ARM_FEATURE_SIMD32) && defined(__thumb2__)
  WideQuad quad;
  __asm__ volatile("ldrd %0, %1, [%2], #8" : "=&r"(quad.even), "=&r"(quad.odd), "+r"(next) : "Q"(*next));
  return quad;
#else
  return *next++;
#endif
}

}  // namespace simd
}  // namespace DWCONV_TARGET
}  // namespace dwconv::detail
