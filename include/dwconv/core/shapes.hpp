// core: the sizes that a caller needs before a call.
#pragma once

#include "dwconv/core/filter.hpp"
#include "dwconv/core/geometry.hpp"
#include "dwconv/core/problem.hpp"

namespace dwconv {
inline namespace DWCONV_TARGET {

/// The shape of y for a depthwise convolution, with weights in either layout.
inline Result<Shape> output_shape(const Shape& x, const Shape& weight, const Params& params) {
  DWCONV_TRY(detail::check_shape("x", x));
  DWCONV_TRY(detail::check_depthwise_weight(weight));
  DWCONV_TRY(detail::check_params(params));
  return detail::output_shape(x, detail::depthwise_signature(weight, params));
}

/// The shape of y for a dense or grouped convolution.
inline Result<Shape> output_shape(const Shape& x, const Shape& weight, const Params& params, Index groups) {
  DWCONV_TRY(detail::check_dense_weight(weight, groups));
  DWCONV_TRY(detail::check_params(params));
  return detail::output_shape(x, detail::dense_signature(weight, groups, params));
}

/// The rows of an x of this height that some rows of y are computed from; at least one.
inline Result<Rows> input_rows(Index height, Index kernel_height, const Params& params, Rows y) {
  const Padding& pad = params.padding;
  detail::Axis rows{height, 0, kernel_height, params.stride.h, params.dilation.h, pad.top};
  DWCONV_TRY(detail::check_shape("height", {1, 1, height, 1}));
  DWCONV_TRY(detail::check_shape("kernel_height", {1, 1, kernel_height, 1}));
  DWCONV_TRY(detail::check_params(params));
  DWCONV_TRY(detail::resolve(rows, pad.mode, pad.bottom, detail::kTooShort));
  DWCONV_TRY(detail::check_rows(y, rows.out, detail::kRowsOfY));
  const detail::Range needed = rows.inputs_under({y.first, y.first + y.count});
  return Rows{detail::min(needed.begin, height - 1), detail::max(needed.size(), 1)};
}

}  // namespace DWCONV_TARGET
}  // namespace dwconv
