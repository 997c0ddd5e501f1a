// kernels: how the rows of a plane are cut into vectors, and which lanes of them lie over padding.
#pragma once

#include <new>

#include "dwconv/core/arithmetic.hpp"
#include "dwconv/core/geometry.hpp"
#include "dwconv/kernels/depthwise/row_tile.hpp"

namespace dwconv::detail {
inline namespace DWCONV_TARGET {

/// Every vector starts on a pixel, so that all have the same weights in the same lanes.
struct Columns {
  Axis axis;    ///< counted in elements
  Index step;   ///< between the outputs that start neighbouring vectors
  Index last;   ///< the output that starts the last vector, which may overlap its neighbour
  Index count;  ///< of vectors
  Index reach;  ///< how many elements of a row the loads of one vector cover
  Range inner;  ///< the vectors whose loads and stores stay inside the row; the others are at an edge

  [[nodiscard]] DWCONV_INLINE Index output(Index vector) const { return min(vector * step, last); }
  [[nodiscard]] DWCONV_INLINE Index edge_count() const { return count - inner.size(); }
};

/// For pixels of `pixel` elements each.
inline Columns columns_of(const Axis& cols, Index pixel) {
  Axis axis = cols;
  axis.in *= pixel;
  axis.out *= pixel;
  axis.dilation *= pixel;
  axis.pad *= pixel;
  const Index step = floor_div(kLanes, pixel) * pixel;
  const Index last = round_up(max(axis.out - kLanes, 0), pixel);
  const Index count = ceil_div(last, step) + 1;
  const Index reach = (axis.kernel - 1) * axis.dilation + kLanes * axis.stride;
  const bool last_is_inner = last + kLanes <= axis.out && axis.start(last) >= 0;
  const Range inner =
      steps_inside(-axis.pad, step * axis.stride, last_is_inner ? count : count - 1, axis.in - reach + 1);
  return {axis, step, last, count, reach, inner};
}

/// For each edge vector and each column of taps, the lanes that are not over padding. Then one more
/// set, of all lanes, for the inner vectors.
inline void make_masks(const Columns& columns, simd::Mask* masks) {
  static constexpr float kCounting[32] = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15,
                                          16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31};
  const Axis& axis = columns.axis;
  const Cursor counting(kCounting);
  const Vec offsets = axis.stride == 1 ? load_tap<1>(counting, 0) : load_tap<2>(counting, 0);
  for (Index edge = 0; edge < columns.edge_count(); ++edge) {
    const Index vector = edge < columns.inner.begin ? edge : edge + columns.inner.size();
    for (Index v = 0; v < axis.kernel; ++v) {
      const Index first = axis.start(columns.output(vector)) + v * axis.dilation;
      const Vec begin(static_cast<float>(-first));
      const Vec end(static_cast<float>(axis.in - first));
      new (masks++) simd::Mask((offsets >= begin) && (offsets < end));
    }
  }
  for (Index v = 0; v < axis.kernel; ++v) new (masks++) simd::Mask(offsets >= Vec(0.0F));
}

}  // namespace DWCONV_TARGET
}  // namespace dwconv::detail
