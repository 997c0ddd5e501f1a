// kernels: a dilated axis is several undilated ones, on interleaved grids of inputs and outputs.
#pragma once

#include "dwconv/core/arithmetic.hpp"
#include "dwconv/core/geometry.hpp"

namespace dwconv::detail {
inline namespace DWCONV_TARGET {

/// Input i of `axis` is input first_input + i * dilation of the dilated axis. Output i of grid g is its
/// output g + i * grid_count.
struct Grid {
  Axis axis;
  Index first_input;
};

DWCONV_INLINE Index grid_count(const Axis& axis) {
  if (axis.dilation == 1 || axis.stride == 1) return min(axis.dilation, axis.out);
  Index count = 1;
  while (count < axis.out && count * axis.stride % axis.dilation != 0) ++count;
  return count;
}

DWCONV_INLINE Grid grid_of(const Axis& axis, Index grid, Index count) {
  if (axis.dilation == 1) return {axis, 0};
  const Index start = axis.start(grid);
  const Index first = (start % axis.dilation + axis.dilation) % axis.dilation;
  const Index in = ceil_div(max(axis.in - first, 0), axis.dilation);
  const Index stride = max(count * axis.stride / axis.dilation, 1);
  return {{in, ceil_div(axis.out - grid, count), axis.kernel, stride, 1, (first - start) / axis.dilation},
          in > 0 ? first : 0};
}

}  // namespace DWCONV_TARGET
}  // namespace dwconv::detail
