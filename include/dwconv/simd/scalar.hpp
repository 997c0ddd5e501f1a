// simd: the primitives of vec.hpp with one lane, for any other processor. It needs no xsimd.
#pragma once

#include "dwconv/core/config.hpp"
#include "dwconv/core/dtypes.hpp"

#define DWCONV_SIMD_SCALAR

namespace dwconv::detail {
inline namespace DWCONV_TARGET {
namespace simd {

using Vec = float;
using Mask = bool;
using Lanes = int;
constexpr int kLanes = 1;
constexpr int kRegisters = 16;
constexpr bool kCompact = true;
constexpr const char* kName = "scalar";

template <class T>
DWCONV_INLINE Vec load(const T* source) {
  return read(source);
}

template <class T>
DWCONV_INLINE void store(T* target, Vec value) {
  write(target, T(value));
}

DWCONV_INLINE Vec pin(Vec value) { return value; }
DWCONV_INLINE Vec fma(Vec a, Vec b, Vec sum) { return __builtin_fmaf(a, b, sum); }
DWCONV_INLINE void accumulate(Vec& sum, Vec a, Vec b) { sum = fma(a, b, sum); }
DWCONV_INLINE Vec clamp(Vec value, Vec low, Vec high) {
  return value < low ? low : (value > high ? high : value);
}
DWCONV_INLINE Vec keep(Vec value, Mask mask) { return mask ? value : 0.0F; }
DWCONV_INLINE Vec evens(Vec a, Vec /*b*/) { return a; }
DWCONV_INLINE Vec odds(Vec /*a*/, Vec b) { return b; }
DWCONV_INLINE Vec in_order(Vec value) { return value; }
DWCONV_INLINE Lanes lanes(const int* /*sources*/) { return 0; }
DWCONV_INLINE Vec permute(Vec value, Lanes /*sources*/) { return value; }

DWCONV_INLINE void transpose_squares(Vec (&/*rows*/)[kLanes]) {}

}  // namespace simd
}  // namespace DWCONV_TARGET
}  // namespace dwconv::detail
