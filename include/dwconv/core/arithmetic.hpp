// core: index arithmetic.
#pragma once

#include <cstdint>

#include "dwconv/core/config.hpp"

namespace dwconv::detail {

// By value, unlike the standard ones, and never emitted as a shared symbol.
DWCONV_INLINE constexpr Index min(Index a, Index b) { return a < b ? a : b; }
DWCONV_INLINE constexpr Index max(Index a, Index b) { return a < b ? b : a; }
DWCONV_INLINE constexpr Index abs(Index a) { return a < 0 ? -a : a; }

/// For a >= 0 and b > 0. Strides and dilations are nearly always 1, which needs no slow division.
DWCONV_INLINE constexpr Index floor_div(Index a, Index b) { return b <= 1 ? a : a / b; }
DWCONV_INLINE constexpr Index ceil_div(Index a, Index b) { return a == 0 ? 0 : floor_div(a - 1, b) + 1; }
DWCONV_INLINE constexpr Index round_up(Index a, Index b) { return ceil_div(a, b) * b; }

/// The largest size or offset that is accepted, with room to count it in bytes and to add a few of them.
constexpr Index kMaxSize = PTRDIFF_MAX / 32;

inline namespace DWCONV_TARGET {

/// A product that stops at kMaxSize + 1, so that a chain of them needs one test, at the end.
DWCONV_SETUP Index capped_product(Index a, Index b) {
  Index product = 0;
  const bool wrapped = __builtin_mul_overflow(a, b, &product);
  return wrapped || product > kMaxSize || product < -kMaxSize ? kMaxSize + 1 : abs(product);
}

}  // namespace DWCONV_TARGET

/// The integers from begin up to, but not including, end.
struct Range {
  Index begin, end;

  [[nodiscard]] DWCONV_INLINE constexpr Index size() const { return end - begin; }
  [[nodiscard]] DWCONV_INLINE constexpr bool contains(Index i) const { return begin <= i && i < end; }
};

/// Those i in [0, count) for which start + i * step lies in [0, extent).
DWCONV_INLINE constexpr Range steps_inside(Index start, Index step, Index count, Index extent) {
  const Index begin = start >= 0 ? 0 : min(count, ceil_div(-start, step));
  const Index end = start + (count - 1) * step < extent ? count : ceil_div(max(extent - start, 0), step);
  return {begin, max(begin, end)};
}

}  // namespace dwconv::detail
