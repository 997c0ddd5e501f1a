// simd: the primitives of words.hpp for NEON, with its dot product where the flags allow.
#pragma once

#include <cstdint>

#include "dwconv/simd/neon.hpp"

namespace dwconv::detail {
inline namespace DWCONV_TARGET {
namespace simd {

using Ints = xsimd::batch<std::int32_t, xsimd::neon64>;
using Bytes = xsimd::batch<std::int8_t, xsimd::neon64>;
constexpr int kDepth = 4;
constexpr int kInputOffset = 0;

DWCONV_INLINE void interleave(const Bytes (&taps)[kDepth], Ints (&words)[4]) {
  const int8x16x2_t first = vzipq_s8(taps[0], taps[1]);
  const int8x16x2_t second = vzipq_s8(taps[2], taps[3]);
  DWCONV_UNROLL
  for (Index i = 0; i < 2; ++i) {
    const int16x8x2_t quads =
        vzipq_s16(vreinterpretq_s16_s8(first.val[i]), vreinterpretq_s16_s8(second.val[i]));
    words[2 * i] = vreinterpretq_s32_s16(quads.val[0]);
    words[2 * i + 1] = vreinterpretq_s32_s16(quads.val[1]);
  }
}

DWCONV_INLINE Ints without_offset(Ints words) { return words; }

DWCONV_INLINE void dot(Ints& sum, Ints inputs, Ints weights) {
  const int8x16_t a = vreinterpretq_s8_s32(inputs);
  const int8x16_t b = vreinterpretq_s8_s32(weights);
#ifdef __ARM_FEATURE_DOTPROD
  sum = vdotq_s32(sum, a, b);
#else
  const int32x4_t products =
      vpaddq_s32(vpaddlq_s16(vmull_s8(vget_low_s8(a), vget_low_s8(b))), vpaddlq_s16(vmull_high_s8(a, b)));
  sum = vreinterpretq_s32_u32(vaddq_u32(vreinterpretq_u32_s32(sum), vreinterpretq_u32_s32(products)));
#endif
}

DWCONV_INLINE Ints high_product(Ints a, Ints b, Ints nudge) {
  return vbslq_s32(vceqzq_s32(nudge), vqdmulhq_s32(a, b), vqrdmulhq_s32(a, b));
}

DWCONV_INLINE Ints less_one_where(Ints a, Ints::batch_bool_type mask) {
  return vaddq_s32(a, vreinterpretq_s32_u32(mask));
}

DWCONV_INLINE Ints rounded_product(Ints a, Ints scale_bits) {
  return vcvtnq_s32_f32(vmulq_f32(vcvtq_f32_s32(a), vreinterpretq_f32_s32(scale_bits)));
}

template <int Shift>
DWCONV_INLINE Bytes narrow(const Ints (&values)[4], std::int16_t addend) {
  const auto pair = [addend](Ints a, Ints b) {
    return vqaddq_s16(vqmovn_high_s32(vqmovn_s32(a), b), vdupq_n_s16(addend)) >> Shift;
  };
  return vqmovn_high_s16(vqmovn_s16(pair(values[0], values[1])), pair(values[2], values[3]));
}

DWCONV_INLINE Bytes clamp(Bytes value, Bytes low, Bytes high) {
  return xsimd::min(xsimd::max(value, low), high);
}

DWCONV_INLINE Bytes gather_bytes(const std::int8_t* source, const Index* offsets, Bytes order) {
  return vqtbl1q_s8(vld1q_s8(source + offsets[0]), vreinterpretq_u8_s8(order));
}

}  // namespace simd
}  // namespace DWCONV_TARGET
}  // namespace dwconv::detail
