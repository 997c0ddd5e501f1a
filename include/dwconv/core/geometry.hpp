// core: from sizes and Params to the place of every window. The padding rules live here alone.
#pragma once

#include <cstdint>

#include "dwconv/core/arithmetic.hpp"
#include "dwconv/core/config.hpp"
#include "dwconv/core/params.hpp"
#include "dwconv/core/status.hpp"
#include "dwconv/core/view.hpp"

namespace dwconv::detail {

/// One spatial axis. Tap u of output i reads input i * stride + u * dilation - pad.
struct Axis {
  Index in, out, kernel, stride, dilation, pad;

  /// The input under the first tap of an output.
  [[nodiscard]] DWCONV_INLINE Index start(Index output) const { return output * stride - pad; }

  /// How many inputs lie under `outputs` neighbouring windows, padding included.
  [[nodiscard]] DWCONV_INLINE Index span(Index outputs) const {
    return (outputs - 1) * stride + (kernel - 1) * dilation + 1;
  }

  /// The taps of an output that do not fall in the padding.
  [[nodiscard]] DWCONV_INLINE Range real_taps(Index output) const {
    return steps_inside(start(output), dilation, kernel, in);
  }

  /// The same axis, cut down to some of its outputs. `pad` may turn negative.
  [[nodiscard]] DWCONV_INLINE Axis outputs(Range range) const {
    return {in, range.size(), kernel, stride, dilation, -start(range.begin)};
  }
};

struct Geometry {
  Axis rows, cols;
};

inline namespace DWCONV_TARGET {

DWCONV_INLINE Index float_bits(float value) { return static_cast<Index>(bit_cast<std::uint32_t>(value)); }

inline Status check_params(const Params& params) {
  constexpr auto kInvalid = StatusCode::invalid_argument;
  const auto& [stride, dilation, pad, activation] = params;
  if (stride.h < 1 || stride.w < 1) return {kInvalid, "stride", "{}x{} must be positive", stride.h, stride.w};
  if (dilation.h < 1 || dilation.w < 1) {
    return {kInvalid, "dilation", "{}x{} must be positive", dilation.h, dilation.w};
  }
  if (min(min(pad.top, pad.left), min(pad.bottom, pad.right)) < 0) {
    return {kInvalid, "padding", "top {}, left {}, bottom {}, right {} must not be negative",
            pad.top,  pad.left,  pad.bottom,
            pad.right};
  }
  if (max(max(pad.top, pad.left), max(pad.bottom, pad.right)) > kMaxSize) {
    return {StatusCode::overflow,
            "padding",
            "top {}, left {}, bottom {}, right {} overflows an index",
            pad.top,
            pad.left,
            pad.bottom,
            pad.right};
  }
  if (activation.kind == Activation::Kind::clamp && !(activation.low <= activation.high)) {
    return {kInvalid, "activation", "the clamp needs low <= high, not {f} and {f}",
            float_bits(activation.low), float_bits(activation.high)};
  }
  return {};
}

/// Only the batch may be empty.
DWCONV_INLINE Status check_shape(const char* name, const Shape& shape) {
  const auto [n, c, h, w] = shape;
  if (n < 0 || c < 1 || h < 1 || w < 1) {
    return {StatusCode::invalid_argument, name, "sizes n={} c={} h={} w={} must be positive", n, c, h, w};
  }
  if (capped_product(capped_product(max(n, 1), c), capped_product(h, w)) > kMaxSize) {
    return {StatusCode::overflow, name, "the product of sizes n={} c={} h={} w={} overflows", n, c, h, w};
  }
  return {};
}

/// Fills in `out`, and `pad` where the mode decides it.
DWCONV_INLINE Status resolve(Axis& axis, Padding::Mode mode, Index pad_after, const char* too_small) {
  const Index reach = capped_product(axis.kernel - 1, axis.dilation);
  if (reach > kMaxSize) {
    return {StatusCode::overflow, "dilation", "{} with a kernel of {} overflows", axis.dilation, axis.kernel};
  }
  if (mode == Padding::Mode::sides) {
    const Index padded = axis.pad + axis.in + pad_after;
    if (padded <= reach) return {StatusCode::shape_mismatch, "x", too_small, padded, reach + 1};
    axis.out = floor_div(padded - reach - 1, axis.stride) + 1;
  } else {
    axis.out = ceil_div(axis.in, axis.stride);
    const Index total = max(0, axis.span(axis.out) - axis.in);
    axis.pad = mode == Padding::Mode::same_upper ? total / 2 : total - total / 2;
  }
  // A step that is never taken may be of any size. As 1 it cannot overflow, and it suits the fast kernels.
  if (axis.out == 1) axis.stride = 1;
  if (axis.kernel == 1) axis.dilation = 1;
  return {};
}

/// For an x and params that have passed their checks.
DWCONV_INLINE Status find_geometry(const Shape& x, Size2d kernel, const Params& params, Geometry& geometry) {
  const Padding& pad = params.padding;
  geometry.rows = {x.h, 0, kernel.h, params.stride.h, params.dilation.h, pad.top};
  geometry.cols = {x.w, 0, kernel.w, params.stride.w, params.dilation.w, pad.left};
  DWCONV_TRY(resolve(geometry.rows, pad.mode, pad.bottom,
                     "the output would be empty: the padded height is {}, and the dilated kernel's is {}"));
  return resolve(geometry.cols, pad.mode, pad.right,
                 "the output would be empty: the padded width is {}, and the dilated kernel's is {}");
}

}  // namespace DWCONV_TARGET
}  // namespace dwconv::detail
