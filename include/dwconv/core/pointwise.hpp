// core: a 1x1 convolution that meets no padding has no geometry, only lists of pixels.
#pragma once

#include "dwconv/core/geometry.hpp"
#include "dwconv/core/problem.hpp"
#include "dwconv/core/view.hpp"

namespace dwconv::detail {
inline namespace DWCONV_TARGET {

DWCONV_INLINE Axis pointwise_axis(Index extent) { return {extent, extent, 1, 1, 1, 0}; }

DWCONV_INLINE bool is_pointwise(const Axis& axis) {
  return axis.kernel == 1 && axis.pad <= 0 && axis.start(axis.out - 1) < axis.in;
}

/// Gives x just the pixels that are read, and joins rows, then images, where they follow on in both x and y.
template <class T>
DWCONV_INLINE void flatten(Problem<T>& problem) {
  Shape shape = problem.y.shape();
  Strides x = problem.x.strides();
  Strides y = problem.y.strides();
  const T* const first = problem.x.at(0, 0, -problem.rows.pad, -problem.cols.pad);
  x.h *= shape.h > 1 ? problem.rows.stride : 0;
  x.w *= shape.w > 1 ? problem.cols.stride : 1;
  for (int pass = 0; pass < 2; ++pass) {
    if (shape.w == 1 && shape.h > 1) {
      x.w = x.h;
      y.w = y.h;
    }
    if (shape.h > 1 && (x.h != shape.w * x.w || y.h != shape.w * y.w)) break;
    shape = {1, shape.c, shape.n, shape.h * shape.w};
    x.h = x.n;
    y.h = y.n;
  }
  problem.x = {first, {shape.n, problem.x.shape().c, shape.h, shape.w}, x};
  problem.y = {problem.y.data(), shape, y};
  problem.rows = pointwise_axis(shape.h);
  problem.cols = pointwise_axis(shape.w);
}

}  // namespace DWCONV_TARGET
}  // namespace dwconv::detail
