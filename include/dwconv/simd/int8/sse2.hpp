// simd: the primitives of words.hpp for SSE2.
#pragma once

#include <cstdint>

#include "dwconv/simd/sse2.hpp"

namespace dwconv::detail {
inline namespace DWCONV_TARGET {
namespace simd {

using Ints = xsimd::batch<std::int32_t, xsimd::sse2>;
using Bytes = xsimd::batch<std::int8_t, xsimd::sse2>;
constexpr int kDepth = 2;
constexpr int kInputOffset = 128;

DWCONV_INLINE void interleave(const Bytes (&taps)[kDepth], Ints (&words)[4]) {
  const Bytes a = taps[0] ^ Bytes(-128);
  const Bytes b = taps[1] ^ Bytes(-128);
  const __m128i low = _mm_unpacklo_epi8(a, b);
  const __m128i high = _mm_unpackhi_epi8(a, b);
  words[0] = _mm_unpacklo_epi8(low, Bytes(0));
  words[1] = _mm_unpackhi_epi8(low, Bytes(0));
  words[2] = _mm_unpacklo_epi8(high, Bytes(0));
  words[3] = _mm_unpackhi_epi8(high, Bytes(0));
}

DWCONV_INLINE Ints without_offset(Ints words) { return _mm_sub_epi16(words, _mm_set1_epi16(kInputOffset)); }

DWCONV_INLINE void dot(Ints& sum, Ints inputs, Ints weights) { sum += Ints(_mm_madd_epi16(weights, inputs)); }

/// The multiplication is unsigned, so a negative `a` counts as a + 2^32.
DWCONV_INLINE Ints high_product(Ints a, Ints b, Ints nudge) {
  const auto even_lanes = [](__m128i x, __m128i y, __m128i z) {
    const __m128i low_halves = _mm_set1_epi64x(0xffffffff);
    return _mm_and_si128(_mm_srli_epi64(_mm_add_epi64(_mm_mul_epu32(x, y), _mm_and_si128(z, low_halves)), 31),
                         low_halves);
  };
  const __m128i odd = even_lanes(_mm_srli_epi64(a, 32), _mm_srli_epi64(b, 32), _mm_srli_epi64(nudge, 32));
  return Ints(_mm_or_si128(even_lanes(a, b, nudge), _mm_slli_epi64(odd, 32))) - ((a >> 31) & (b + b));
}

DWCONV_INLINE Ints less_one_where(Ints a, Ints::batch_bool_type mask) { return a + Ints(__m128i(mask)); }

DWCONV_INLINE Ints rounded_product(Ints a, Ints scale_bits) {
  return _mm_cvtps_epi32(_mm_mul_ps(_mm_cvtepi32_ps(a), _mm_castsi128_ps(scale_bits)));
}

template <int Shift>
DWCONV_INLINE Bytes narrow(const Ints (&values)[4], std::int16_t addend) {
  const auto pair = [addend](Ints a, Ints b) {
    return _mm_srai_epi16(_mm_adds_epi16(_mm_packs_epi32(a, b), _mm_set1_epi16(addend)), Shift);
  };
  return _mm_packs_epi16(pair(values[0], values[1]), pair(values[2], values[3]));
}

DWCONV_INLINE Bytes clamp(Bytes value, Bytes low, Bytes high) {
  const Bytes sign(-128);
  return Bytes(_mm_min_epu8(_mm_max_epu8(value ^ sign, low ^ sign), high ^ sign)) ^ sign;
}

DWCONV_INLINE Bytes gather_bytes(const std::int8_t* source, const Index* offsets, Bytes order) {
  std::int8_t bytes[16];
  order.store_unaligned(bytes);
  for (std::int8_t& byte : bytes) byte = byte < 0 ? std::int8_t{0} : source[offsets[0] + byte];
  return Bytes::load_unaligned(bytes);
}

}  // namespace simd
}  // namespace DWCONV_TARGET
}  // namespace dwconv::detail
