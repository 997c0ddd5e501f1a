// kernels: the loops around a width-parallel kernel, over bands of rows and vectors of columns.
#pragma once

#include <cstddef>
#include <cstring>

#include "dwconv/core/arithmetic.hpp"
#include "dwconv/kernels/depthwise/plane_columns.hpp"
#include "dwconv/kernels/depthwise/row_tile.hpp"

namespace dwconv::detail {
inline namespace DWCONV_TARGET {

/// Output rows that are taken together. The last band takes the remainder too, so that none is short.
constexpr Index kBandRows = 16;

DWCONV_INLINE Index band_height(Index rows_left) { return rows_left < 2 * kBandRows ? rows_left : kBandRows; }

template <class T>
struct PlaneJob {
  const T* x;
  T* y;
  Index x_row_step, y_row_step;
  Index x_ahead, y_ahead;  ///< from an element to the one that is prefetched with it
  Axis rows;               ///< undilated
  Columns columns;
  Range readable;  ///< offsets from x that are all inside the view
  const simd::Mask* masks;
  T* spare;  ///< room for the window of one band and one vector
  Activation activation;
};

/// Copies the real inputs of a window whose masked lanes would be loaded from outside the view.
template <class T>
DWCONV_NOINLINE void copy_window(const PlaneJob<T>& job, Index first_row, Index row_end, Index column) {
  const Index reach = job.columns.reach;
  const Range real = steps_inside(column, 1, reach, job.columns.axis.in);
  const auto bytes = [](Index count) { return static_cast<std::size_t>(max(count, 0)) * sizeof(T); };
  std::memset(static_cast<void*>(job.spare), 0, bytes((row_end > 0 ? row_end - first_row : 0) * reach));
  for (Index row = max(first_row, 0); row < row_end && real.size() > 0; ++row) {
    std::memcpy(job.spare + (row - first_row) * reach + real.begin,
                job.x + (row * job.x_row_step + column + real.begin), bytes(real.size()));
  }
}

template <class Kernel, bool Activated, class T>
DWCONV_NOINLINE void run_plane(const PlaneJob<T>& job, const PlaneWeights& weights) {
  const Axis& rows = job.rows;
  const Columns& columns = job.columns;
  const Kernel kernel(weights, rows, columns.axis);
  for (Index row = 0, height = 0; row < rows.out; row += height) {
    height = band_height(rows.out - row);
    const Index first_row = rows.start(row);
    const Index row_end = max(0, min(rows.in, first_row + rows.span(height)));
    const Range safe_columns{job.readable.begin - max(first_row, 0) * job.x_row_step,
                             job.readable.end - (row_end - 1) * job.x_row_step - columns.reach + 1};
    const Cursor<const T> x_band = Cursor(job.x) + first_row * job.x_row_step;
    const Cursor<T> y_band = Cursor(job.y) + row * job.y_row_step;
    const simd::Mask* masks = job.masks;
    for (Index vector = 0; vector < columns.count; ++vector) {
      const Index output = columns.output(vector);
      const Index column = output * Kernel::kStride - columns.axis.pad;
      ColumnInput<T> x{x_band + column, job.x_row_step, first_row, row_end, job.x_ahead, masks};
      const ColumnOutput<T, Activated> y{y_band + output, job.y_row_step, columns.axis.out - output,
                                         job.y_ahead, job.activation};
      const bool inner = columns.inner.contains(vector);
      if (Kernel::kSparesMasks && inner) {
        kernel.template run<false>(x, y, height);
        continue;
      }
      if (inner) {
        x.masks = job.masks + columns.edge_count() * columns.axis.kernel;
      } else {
        masks += columns.axis.kernel;
      }
      if (DWCONV_UNLIKELY(!inner && !safe_columns.contains(column))) {
        copy_window(job, first_row, row_end, column);
        x.at = Cursor<const T>(job.spare);
        x.row_step = columns.reach;
      }
      kernel.template run<true>(x, y, height);
    }
  }
}

}  // namespace DWCONV_TARGET
}  // namespace dwconv::detail
