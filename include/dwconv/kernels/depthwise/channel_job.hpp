// kernels: chooses the channel-parallel tiles that cover a job.
#pragma once

#include <type_traits>

#include "dwconv/kernels/depthwise/channel_strip.hpp"
#include "dwconv/kernels/grids.hpp"
#include "dwconv/kernels/sizes.hpp"

namespace dwconv::detail {
inline namespace DWCONV_TARGET {

/// The kernel widths that have tiles of their own.
template <int Stride>
using TiledWidths =
    std::conditional_t<simd::kCompact, SizeList<3, 5, 7>,
                       std::conditional_t<Stride == 1, SizeList<1, 2, 3, 4, 5, 7>, SizeList<2, 3, 5, 7>>>;

/// The widest tile whose sums fit in registers beside a row of weights and an input.
template <class T>
constexpr int wide_tile(int kernel, int stride) {
  if (simd::kCompact || kIsRepeated<T>) return 7;
  if (stride == 2 && kernel != kAny && kernel <= 3) return 8;  // these wait on memory
  if (simd::kRegisters >= 32) return 14;
  return (kernel > 5 ? 8 : 10) - (kernel >= 5 && std::is_same_v<T, bfloat16> ? 1 : 0);  // it needs a constant
}

/// It divides the widths of the usual networks.
constexpr int kNarrowTile = 7;

/// The width of a tile of two rows, which share most of their inputs. Zero where there is none.
template <class T>
constexpr int tall_tile(int kernel, int stride) {
  if (kernel < 3 || stride != 1 || simd::kCompact || kIsRepeated<T>) return 0;
  if (simd::kRegisters >= 32) return kernel == 4 ? 0 : 7;
  return kernel == 3 ? 4 : 0;
}

/// Calls function(run) for runs that cover the rows, in tiles that are `height` rows tall.
template <class Function>
DWCONV_INLINE void for_each_run(const Axis& axis, Range rows, Index height, Function function) {
  const Index inputs = (height - 1) * axis.stride + axis.kernel;
  for (RowRun run{{0, rows.begin}, {}}; run.rows.end < rows.end;) {
    const Index row = run.rows.end;
    run = {{row, row + height}, steps_inside(axis.start(row), axis.dilation, inputs, axis.in)};
    if (run.real.size() == inputs) {
      while (run.rows.end < rows.end && axis.start(run.rows.end) + axis.span(height) <= axis.in)
        run.rows.end += height;
    }
    function(run);
  }
}

/// Whether there is at most half a kernel of padding on each side.
DWCONV_INLINE bool is_regular(const Axis& axis) {
  const Index half = axis.kernel / 2 * axis.dilation;
  return axis.pad <= half && axis.span(axis.out) - axis.pad <= axis.in + half;
}

/// How many columns go to whole wide tiles, and how many to whole narrow ones after them.
struct Tiling {
  Index wide, narrow;
};

/// Narrow tiles stand in for the last wide ones where that takes no more tiles, so as not to leave one that
/// is too thin to keep the multipliers busy.
template <Index Wide>
DWCONV_INLINE Tiling tiling_of(Index width) {
  const Index tiles = ceil_div(width, Wide);
  const Index narrow = min(tiles, (tiles * Wide - width) / max(Wide - kNarrowTile, 1));
  const Index wide = min(tiles - narrow, max(width - narrow * kNarrowTile, 0) / Wide);
  return {wide * Wide, min(narrow, (width - wide * Wide) / kNarrowTile) * kNarrowTile};
}

/// Covers some columns with tiles of one row.
template <int Kw, int Stride, class T>
void run_flat_strips(const ChannelJob<T>& job, Range rows, Range cols) {
  constexpr int kWide = wide_tile<T>(Kw, Stride);
  constexpr int kKh = Kw == 3 && !simd::kCompact ? 3 : kAny;
  constexpr bool kRagged = Kw == kAny || simd::kCompact;  // such tiles gain little from being regular
  const bool regular =
      is_regular(job.cols) && (kKh == kAny || (job.rows.kernel == kKh && is_regular(job.rows)));
  const Tiling tiling = kRagged || regular ? tiling_of<kWide>(cols.size()) : Tiling{0, 0};
  const Range wide{cols.begin, cols.begin + tiling.wide};
  const Range narrow{wide.end, wide.end + tiling.narrow};
  const Range rest{narrow.end, cols.end};
  for_each_run(job.rows, rows, 1, [&](const RowRun& run) {
    if (wide.size() > 0) run_strip<kKh, Kw, Stride, 1, kWide, kRagged>(job, run, wide);
    if (narrow.size() > 0) run_strip<kKh, Kw, Stride, 1, kNarrowTile, kRagged>(job, run, narrow);
    if (rest.size() > (kWide > kNarrowTile + 1 ? kNarrowTile : 0)) {
      run_strip<kAny, Kw, Stride, 1, kWide, true>(job, run, rest);
    } else if constexpr (kWide > kNarrowTile + 1) {
      if (rest.size() > 0) run_strip<kAny, Kw, Stride, 1, kNarrowTile, true>(job, run, rest);
    }
  });
}

template <int Kw, int Stride, class T>
void run_strips(const ChannelJob<T>& job, Range rows) {
  const Index width = job.cols.out;
  if constexpr (constexpr int kTall = tall_tile<T>(Kw, Stride); kTall > 0) {
    // Flat tiles take the columns that are left, so leave them none or a useful number.
    Index tall_end = width - width % kTall;
    if (kTall < kNarrowTile && tall_end < width) tall_end -= width % kTall == 3 ? kTall : 2 * kTall;
    const Axis& down = job.rows;
    if (rows.size() >= 2 && tall_end > 0 && is_regular(job.cols) && down.kernel == Kw && down.stride == 1 &&
        down.dilation == 1 && is_regular(down)) {
      const Range pairs{rows.begin, rows.end - rows.size() % 2};
      for_each_run(down, pairs, 2, [&](const RowRun& run) {
        run_strip<Kw, Kw, 1, 2, kTall, false>(job, run, {0, tall_end});
      });
      if (tall_end < width) run_flat_strips<Kw, Stride>(job, pairs, {tall_end, width});
      rows.begin = pairs.end;
    }
  }
  if (rows.size() > 0) run_flat_strips<Kw, Stride>(job, rows, {0, width});
}

template <int OnlyKw, class T>
void run_undilated(const ChannelJob<T>& job, Range rows) {
  const bool done = SizeList<1, 2>::visit<kAny>(job.cols.stride, [&](auto stride) {
    constexpr int kStride = decltype(stride)::value;
    using Widths = TiledWidths<kStride>;
    const auto run = [&](auto kernel) { run_strips<decltype(kernel)::value, kStride>(job, rows); };
    if (job.resume || !Widths::template visit<OnlyKw>(job.cols.kernel, run)) {
      run_strips<kAny, Widths::has(OnlyKw) ? kAny : kStride>(job, rows);
    }
  });
  if (!done) run_strips<kAny, kAny>(job, rows);
}

/// Computes some rows of a job of any geometry.
template <int OnlyKw, class T>
void run_channel_job(const ChannelJob<T>& job, Range rows) {
  if (job.cols.dilation == 1) return run_undilated<OnlyKw>(job, rows);
  const Index count = grid_count(job.cols);
  ChannelJob<T> part = job;
  part.x.col_step *= job.cols.dilation;
  part.y.col_step *= count;
  for (Index index = 0; index < count; ++index) {
    const Grid grid = grid_of(job.cols, index, count);
    part.cols = grid.axis;
    part.x.data = job.x.data + grid.first_input * job.x.col_step;
    part.y.data = job.y.data + index * job.y.col_step;
    run_undilated<OnlyKw>(part, rows);
  }
}

}  // namespace DWCONV_TARGET
}  // namespace dwconv::detail
