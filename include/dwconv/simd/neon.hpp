// simd: the primitives of vec.hpp for NEON on 64-bit Arm.
#pragma once

#include <arm_neon.h>

#include <cstdint>
#include <cstring>
#include <xsimd/xsimd.hpp>

#include "dwconv/core/config.hpp"
#include "dwconv/core/dtypes.hpp"

namespace dwconv::detail {
inline namespace DWCONV_TARGET {
namespace simd {

using Vec = xsimd::batch<float, xsimd::neon64>;
using Mask = Vec::batch_bool_type;
using Lanes = uint8x16_t;
constexpr int kLanes = 4;
constexpr int kRegisters = 32;
constexpr bool kCompact = false;
constexpr const char* kName = "neon";

DWCONV_INLINE uint16x4_t load_64(const void* source) {
  uint16x4_t bits;
  std::memcpy(&bits, source, sizeof bits);
  return bits;
}
DWCONV_INLINE void store_64(void* target, uint16x4_t bits) { std::memcpy(target, &bits, sizeof bits); }

DWCONV_INLINE Vec load(const float* source) { return Vec::load_unaligned(source); }
DWCONV_INLINE Vec load(const half* source) { return vcvt_f32_f16(vreinterpret_f16_u16(load_64(source))); }
DWCONV_INLINE Vec load(const bfloat16* source) {
  return vreinterpretq_f32_u32(vshll_n_u16(load_64(source), 16));
}

DWCONV_INLINE void store(float* target, Vec value) { value.store_unaligned(target); }
DWCONV_INLINE void store(half* target, Vec value) {
  store_64(target, vreinterpret_u16_f16(vcvt_f16_f32(value)));
}
/// A NaN must have zeros in its lower half, as all do that come from bfloat16 operands.
DWCONV_INLINE void store(bfloat16* target, Vec value) {
  const uint32x4_t bits = vreinterpretq_u32_f32(value);
  const uint32x4_t odd = vandq_u32(vshrq_n_u32(bits, 16), vdupq_n_u32(1));
  store_64(target, vaddhn_u32(vaddq_u32(bits, odd), vdupq_n_u32(0x7fff)));
}

/// Volatile, or g++ hoists all of a row's loads above its multiply-adds and spills them.
DWCONV_INLINE Vec pin(Vec value) {
  float32x4_t bits = value;
  __asm__ volatile("" : "+w"(bits));
  return bits;
}

DWCONV_INLINE Vec fma(Vec a, Vec b, Vec sum) { return vfmaq_f32(sum, a, b); }
DWCONV_INLINE void accumulate(Vec& sum, Vec a, Vec b) { sum = pin(fma(a, b, sum)); }

// These instructions give NaN if either operand is.
DWCONV_INLINE Vec clamp(Vec value, Vec low, Vec high) { return vminq_f32(high, vmaxq_f32(low, value)); }

DWCONV_INLINE Vec keep(Vec value, Mask mask) {
  return vreinterpretq_f32_u32(vandq_u32(vreinterpretq_u32_f32(value), mask));
}

DWCONV_INLINE Vec evens(Vec a, Vec b) { return vuzp1q_f32(a, b); }
DWCONV_INLINE Vec odds(Vec a, Vec b) { return vuzp2q_f32(a, b); }
DWCONV_INLINE Vec in_order(Vec value) { return value; }

/// The table lookup counts bytes: lane s is bytes 4s to 4s + 3.
DWCONV_INLINE Lanes lanes(const int* sources) {
  return vreinterpretq_u8_s32(vmlaq_n_s32(vdupq_n_s32(0x03020100), vld1q_s32(sources), 0x04040404));
}
DWCONV_INLINE Vec permute(Vec value, Lanes sources) {
  return vreinterpretq_f32_u8(vqtbl1q_u8(vreinterpretq_u8_f32(value), sources));
}

DWCONV_INLINE void transpose_squares(Vec (&/*rows*/)[kLanes]) {}

}  // namespace simd
}  // namespace DWCONV_TARGET
}  // namespace dwconv::detail
