// kernels: the loops around a channel-parallel tile, over columns, rows and channels.
#pragma once

#include <cstddef>
#include <type_traits>

#include "dwconv/core/arithmetic.hpp"
#include "dwconv/core/geometry.hpp"
#include "dwconv/kernels/channel_tile.hpp"
#include "dwconv/kernels/sizes.hpp"
#include "dwconv/kernels/weights.hpp"

namespace dwconv::detail {
inline namespace DWCONV_TARGET {

/// An image whose channels are contiguous.
template <class T>
struct Pixels {
  T* data;
  Index row_step, col_step;
};

template <class T>
struct ChannelJob {
  Pixels<const T> x;
  Pixels<T> y;
  bool resume;  ///< y holds the float sums of earlier taps, which take the place of the bias
  Axis rows, cols;
  Index channels;  ///< at least kLanes
  PackedWeights weights;
  Activation activation;
};

/// Output rows whose tiles have the same input rows over padding.
struct RowRun {
  Range rows;
  Range real;  ///< the input rows that are not padding, counted from the top of a tile's window
};

/// Adds the taps in `live` of a kernel row of any length. Of its inputs, those in `real` are not padding.
template <int Stride, int Width, class T>
DWCONV_INLINE void add_long_row(ChannelTile<1, Width, true>& tile, const float* taps, Range live,
                                Cursor<const T> x, Index col_step, const Step<T>& step, Index stride,
                                Range real, const RealMask& mask) {
  Index v = live.begin;
  const auto add = [&](auto count) __attribute__((always_inline)) {
    constexpr int kTaps = decltype(count)::value;
    constexpr int kStride = Stride == kAny ? 1 : Stride;  // `step` then spans a whole stride
    for (; v + kTaps <= live.end; v += kTaps) {
      const Cursor<const T> first = x + v * col_step;
      if (v >= real.begin && v + (Width - 1) * stride + kTaps <= real.end) {
        tile.template add_row<kTaps, kStride>(taps + v * kLanes, first, step, AllReal{});
      } else if constexpr (Stride != kAny) {
        tile.template add_row<kTaps, kStride>(
            taps + v * kLanes, first, step, v < 32 ? mask.from(v) : RealMask({real.begin - v, real.end - v}));
      } else {
        tile.template add_row<1, 1>(
            taps + v * kLanes, first, step, [&, at = v - real.begin - stride](int /*i*/) mutable {
              keep_in_loop(at += stride);
              return static_cast<std::size_t>(at) < static_cast<std::size_t>(real.size());
            });
      }
    }
  };
  if constexpr (Stride != kAny) add(Constant<5>{});
  if constexpr (Stride != kAny) add(Constant<3>{});
  add(Constant<1>{});
}

/// Computes some undilated columns of some rows, for all of the job's channels. With Kh known the whole
/// window is unrolled. At 3x3 that matters: the limit is how fast instructions issue, not the multipliers.
template <int Kh, int Kw, int Stride, int Rows, int Width, bool Ragged, class T>
DWCONV_NOINLINE void run_strip(const ChannelJob<T>& job, const RowRun& run, Range cols) {
  const Index tap_row = (Kw != kAny ? Kw : job.cols.kernel) * kLanes;
  const Index stride = Stride != kAny ? Stride : job.cols.stride;
  const Index skipped_rows = Kh != kAny ? 0 : run.real.begin;
  const Index first_tap = (job.weights.taps - job.weights.bias) + skipped_rows * tap_row;
  const Index x_row_step = job.rows.dilation * job.x.row_step;
  const Step<T> x_step(job.x.col_step * (Stride != kAny ? 1 : stride));
  const Step<T> y_step(job.y.col_step);
  const bool activated = job.activation.kind != Activation::Kind::none;
  RealMask real_rows(run.real);

  for (Index col = cols.begin; col < cols.end; col += Width) {
    const Index count = Ragged ? min(Width, cols.end - col) : Width;
    const Index start = job.cols.start(col);
    const Range real{max(0, -start),
                     max(max(0, -start), min(job.cols.in - start, (count - 1) * stride + tap_row / kLanes))};
    const Range live_taps{max(0, real.begin - (count - 1) * stride), min(job.cols.kernel, real.end)};
    RealMask real_cols(real);
    Index x_at =
        job.rows.start(run.rows.begin) * job.x.row_step + skipped_rows * x_row_step + start * job.x.col_step;
    Index y_at = run.rows.begin * job.y.row_step + col * job.y.col_step;

    for (Index rows = run.rows.size(); rows > 0; rows -= Rows) {
      const float* bias = job.weights.bias;
      Cursor<const T> x = Cursor(job.x.data) + x_at;
      Cursor<T> y = Cursor(job.y.data) + y_at;
      for (Index left = job.channels - kLanes;; bias += job.weights.vector_step) {
        ChannelTile<Rows, Width, Ragged> tile;
        if (Kw == kAny && std::is_same_v<T, float> && job.resume) {
          tile.load(y.get(), count, job.y.col_step);
        } else {
          tile.load(bias, 1, 0);
        }

        const float* taps = bias + (Kh != kAny ? kLanes : first_tap);
        if constexpr (Kh != kAny) {
          tile.template add_window<Kh, Kw, Stride>(taps, x, x_row_step, x_step, real_rows, real_cols);
        } else {
          Cursor<const T> row = x;
          for (Index u = run.real.size(); u > 0; --u, row.walk(x_row_step), taps += tap_row) {
            if constexpr (Kw != kAny) {
              tile.template add_row<Kw, Stride>(taps, row, x_step, real_cols);
            } else {
              add_long_row<Stride>(tile, taps, live_taps, row, job.x.col_step, x_step, stride, real,
                                   real_cols);
            }
          }
        }

        if (__builtin_expect(activated, 0)) tile.activate(job.activation);
        tile.store(y, count, job.y.row_step, y_step);

        if (left == 0) break;
        const Index advance = min(left, kLanes);  // the last vector moves back
        left -= advance;
        x.walk(advance);
        y.walk(advance);
      }
      x_at += Rows * job.rows.stride * job.x.row_step;
      y_at += Rows * job.y.row_step;
    }
  }
}

}  // namespace DWCONV_TARGET
}  // namespace dwconv::detail
