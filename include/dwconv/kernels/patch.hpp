// kernels: a patch of an image, as a tile sees it.
#pragma once

#include "dwconv/core/geometry.hpp"

namespace dwconv::detail {
inline namespace DWCONV_TARGET {

/// An image whose channels are contiguous.
template <class T>
struct Pixels {
  T* data;
  Index row_step, col_step;
};

/// The axis for some outputs and some taps, and the inputs that they read.
struct StagedAxis {
  Axis axis;
  Range inputs;
};

DWCONV_INLINE StagedAxis stage_axis(const Axis& whole, Range outputs, Range taps) {
  Axis axis{0, outputs.size(), taps.size(), whole.stride, whole.dilation, 0};
  const Index start = whole.start(outputs.begin) + taps.begin * whole.dilation;
  const Index first = max(start, 0);
  axis.in = max(min(start + axis.span(axis.out), whole.in) - first, 0);
  axis.pad = first - start;
  return {axis, {first, first + axis.in}};
}

}  // namespace DWCONV_TARGET
}  // namespace dwconv::detail
