// kernels: the loops around a channel-parallel tile, over columns, rows and channels.
#pragma once

#include <cstddef>
#include <type_traits>

#include "dwconv/core/arithmetic.hpp"
#include "dwconv/core/geometry.hpp"
#include "dwconv/kernels/depthwise/channel_tile.hpp"
#include "dwconv/kernels/patch.hpp"
#include "dwconv/kernels/sizes.hpp"
#include "dwconv/kernels/weights.hpp"

namespace dwconv::detail {
inline namespace DWCONV_TARGET {

/// With T as Repeated<U>, every channel of y is computed from the one channel of x.
template <class T>
struct ChannelJob {
  using Output = typename Unrepeated<T>::Type;

  Pixels<const T> x;
  Pixels<Output> y;
  bool resume;  ///< y holds the float sums of earlier taps, which take the place of the bias
  Axis rows, cols;
  Index channels;  ///< at least kLanes
  PackedWeights weights;
  Activation activation;
  bool prefetch;  ///< the tensors are dense and beyond the cache, and the job has all their channels
};

/// Output rows whose tiles have the same input rows over padding.
struct RowRun {
  Range rows;
  Range real;  ///< the input rows that are not padding, counted from the top of a tile's window
};

/// What a tile needs to know to add kernel rows of any length.
struct LongRow {
  Range live;   ///< the taps that meet a real input
  Range inner;  ///< of those, the ones that meet nothing else
  Range real;   ///< the inputs that are not padding
  Index col_step, stride;
};

/// Goes along the row five taps at a time, then three, then one. With a run-time stride, taps share no
/// inputs.
template <int Stride, int Width, class T>
DWCONV_INLINE void add_long_row(ChannelTile<1, Width, true>& tile, const float* taps, Cursor<const T> x,
                                const Step<T>& step, const LongRow& row, const RealMask& mask) {
  Index v = row.live.begin;
  x = x + v * row.col_step;
  const auto add = [&](auto count, Index end, auto test_for) __attribute__((always_inline)) {
    constexpr int kTaps = decltype(count)::value;
    for (; v + kTaps <= end; v += kTaps, x.walk(kTaps * row.col_step)) {
      tile.template add_row<kTaps, max(Stride, 1)>(taps + v * kLanes, x, step, test_for(v));
    }
  };
  const auto untested = [](Index /*tap*/) { return AllReal{}; };
  if constexpr (Stride == kAny) {
    const auto counted = [&row](Index tap) { return RealCounter(row.real, tap, row.stride); };
    add(Constant<1>{}, min(row.inner.begin, row.live.end), counted);
    add(Constant<1>{}, row.inner.end, untested);
    add(Constant<1>{}, row.live.end, counted);
  } else {
    const auto masked = [&](Index tap) {
      return tap < 32 ? mask.from(tap) : RealMask({row.real.begin - tap, row.real.end - tap});
    };
    if constexpr (Stride == 1) {
      add(Constant<5>{}, min(row.inner.begin + 4, row.live.end), masked);
      add(Constant<5>{}, row.inner.end, untested);
    }
    add(Constant<5>{}, row.live.end, masked);
    add(Constant<3>{}, row.live.end, masked);
    add(Constant<1>{}, row.live.end, masked);
  }
}

/// Prefetches a vector's share of what is new to the next tile along. That is contiguous, so the shares are
/// taken in the order of memory, from the given offsets.
template <class T>
DWCONV_NOINLINE void prefetch_next_tile(const ChannelJob<T>& job, Index rows, Index width, Index x_at,
                                        Index y_at) {
  const Index columns = width * job.cols.stride;
  for (Index row = job.rows.span(rows) - rows * job.rows.stride; row < job.rows.span(rows); ++row) {
    prefetch_run(Cursor(job.x.data) + (x_at + row * job.x.row_step + columns * job.x.col_step),
                 columns * kLanes);
  }
  for (Index row = 0; row < rows; ++row) {
    prefetch_run(Cursor(job.y.data) + (y_at + row * job.y.row_step + width * job.y.col_step), width * kLanes);
  }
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
  const Step<typename ChannelJob<T>::Output> y_step(job.y.col_step);
  const bool activated = job.activation.kind != Activation::Kind::none;
  RealMask real_rows(run.real);

  for (Index col = cols.begin; col < cols.end; col += Width) {
    const Index count = Ragged ? min(Width, cols.end - col) : Width;
    const Index start = job.cols.start(col);
    const Range real{max(0, -start),
                     max(max(0, -start), min(job.cols.in - start, (count - 1) * stride + tap_row / kLanes))};
    const LongRow long_row{{max(0, real.begin - (count - 1) * stride), min(job.cols.kernel, real.end)},
                           {real.begin, real.end - (Width - 1) * stride},
                           real,
                           job.x.col_step,
                           stride};
    RealMask real_cols(real);
    Index x_at =
        job.rows.start(run.rows.begin) * job.x.row_step + skipped_rows * x_row_step + start * job.x.col_step;
    Index y_at = run.rows.begin * job.y.row_step + col * job.y.col_step;

    for (Index rows = run.rows.size(); rows > 0; rows -= Rows) {
      const float* bias = job.weights.bias;
      Cursor<const T> x = Cursor(job.x.data) + x_at;
      auto y = Cursor(job.y.data) + y_at;
      for (Index left = job.channels - kLanes;; bias += job.weights.vector_step) {
        if (DWCONV_UNLIKELY(job.prefetch)) {
          const Index share = (job.channels - kLanes - left) * Width;
          prefetch_next_tile(job, Rows, Width, x_at - skipped_rows * x_row_step + share * stride,
                             y_at + share);
        }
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
              add_long_row<Stride>(tile, taps, row, x_step, long_row, real_cols);
            }
          }
        }

        if (DWCONV_UNLIKELY(activated)) tile.activate(job.activation);
        tile.store(y, count, job.y.row_step, y_step);

        if (left == 0) break;
        const Index advance = min(left, kLanes);  // the last vector moves back
        left -= advance;
        if (!kIsRepeated<T>) x.walk(advance);
        y.walk(advance);
      }
      x_at += Rows * job.rows.stride * job.x.row_step;
      y_at += Rows * job.y.row_step;
    }
  }
}

}  // namespace DWCONV_TARGET
}  // namespace dwconv::detail
