// core: the settings of a convolution.
#pragma once

#include "dwconv/core/config.hpp"

namespace dwconv {

struct Size2d {
  Index h, w;
};

struct Padding {
  enum class Mode { sides, same_upper, same_lower };

  Mode mode;
  Index top, left, bottom, right;

  DWCONV_INLINE static constexpr Padding sides(Index top, Index left, Index bottom, Index right) {
    return {Mode::sides, top, left, bottom, right};
  }
  DWCONV_INLINE static constexpr Padding symmetric(Index h, Index w) { return sides(h, w, h, w); }
  DWCONV_INLINE static constexpr Padding valid() { return sides(0, 0, 0, 0); }

  /// The output is ceil(input / stride). An odd element of padding goes after, as in TFLite.
  DWCONV_INLINE static constexpr Padding same() { return {Mode::same_upper, 0, 0, 0, 0}; }

  /// As same(), but an odd element of padding goes before, as in ONNX's SAME_LOWER.
  DWCONV_INLINE static constexpr Padding same_lower() { return {Mode::same_lower, 0, 0, 0, 0}; }
};

/// Applied in float, before the result is rounded to the element type. A NaN stays a NaN.
struct Activation {
  enum class Kind { none, clamp, hard_swish };

  Kind kind;
  float low, high;

  DWCONV_INLINE static constexpr Activation none() { return {Kind::none, 0.0F, 0.0F}; }
  DWCONV_INLINE static constexpr Activation clamp(float low, float high) { return {Kind::clamp, low, high}; }
  DWCONV_INLINE static constexpr Activation relu() { return clamp(0.0F, __builtin_inff()); }
  DWCONV_INLINE static constexpr Activation relu6() { return clamp(0.0F, 6.0F); }

  /// x * (clamp(x + 3, 0, 6) * (1 / 6)), each step rounded to float.
  DWCONV_INLINE static constexpr Activation hard_swish() { return {Kind::hard_swish, 0.0F, 0.0F}; }
};

struct Params {
  DWCONV_INLINE Params() = default;

  Size2d stride{1, 1};
  Size2d dilation{1, 1};
  Padding padding = Padding::valid();
  Activation activation = Activation::none();
};

/// One of `count` disjoint shares of the output. Running every index, in any order, computes all of it.
struct Part {
  Index index = 0;
  Index count = 1;
};

struct Rows {
  Index first, count;
};

/// Says that x and y are bands of rows from taller images. input_rows() tells which rows x must hold.
struct Band {
  Index height;  ///< of the whole of x
  Index first_x_row, first_y_row;
};

}  // namespace dwconv
