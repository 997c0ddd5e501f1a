// kernels: chooses the channel-parallel tiles that cover a job.
#pragma once

#include <type_traits>

#include "dwconv/kernels/channel_strip.hpp"
#include "dwconv/kernels/grids.hpp"
#include "dwconv/kernels/sizes.hpp"

namespace dwconv::detail {
inline namespace DWCONV_TARGET {

/// The kernel widths that have tiles of their own.
template <int Stride>
using TiledWidths =
    std::conditional_t<simd::kCompact, SizeList<3, 5, 7>,
                       std::conditional_t<Stride == 1, SizeList<1, 3, 4, 5, 7>, SizeList<2, 3, 5, 7>>>;

/// The widest tile whose sums fit in registers beside its weights and an input.
template <int Kw>
constexpr int kWideTile = simd::kCompact           ? 7
                          : simd::kRegisters >= 32 ? 14
                          : Kw > 5                 ? 8
                                                   : 10;
constexpr int kNarrowTile = 7;
/// The width of a tile of two rows, which share most of their inputs. Zero where the registers do not hold
/// one.
template <int K, int Stride>
constexpr int kTallTile = K < 3 || Stride != 1 || simd::kCompact ? 0
                          : simd::kRegisters >= 32               ? 7
                          : K == 3                               ? 4
                                                                 : 0;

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

/// Covers some columns with wide tiles, then narrow ones, then what is left. Narrow ones stand in for the
/// last wide ones where that takes no more tiles, so as not to leave one too thin to keep the multipliers
/// busy.
template <int Kw, int Stride, class T>
void run_flat_strips(const ChannelJob<T>& job, Range rows, Range cols, bool regular) {
  constexpr int kWide = kWideTile<Kw>;
  constexpr int kKh = Kw == 3 ? 3 : kAny;
  constexpr bool kLong = Kw == kAny;
  const Index tiles = ceil_div(cols.size(), kWide);
  Index narrow = min(tiles, (tiles * kWide - cols.size()) / max(kWide - kNarrowTile, 1));
  if (kWide == 2 * kNarrowTile) narrow = cols.size() % kWide == kNarrowTile || (kLong && narrow > 0) ? 1 : 0;
  const bool usable = kLong || (regular && (kKh == kAny || (job.rows.kernel == kKh && is_regular(job.rows))));
  const Index wide_end =
      usable ? cols.begin + min(tiles - narrow, max(cols.size() - narrow * kNarrowTile, 0) / kWide) * kWide
             : cols.begin;
  const Index narrow_end =
      usable ? wide_end + min(narrow, (cols.end - wide_end) / kNarrowTile) * kNarrowTile : cols.begin;
  for_each_run(job.rows, rows, 1, [&](const RowRun& run) {
    if (wide_end > cols.begin) run_strip<kKh, Kw, Stride, 1, kWide, kLong>(job, run, {cols.begin, wide_end});
    if (narrow_end > wide_end)
      run_strip<kKh, Kw, Stride, 1, kNarrowTile, kLong>(job, run, {wide_end, narrow_end});
    if (cols.end == narrow_end) return;
    if (kLong && cols.end - narrow_end <= kNarrowTile)
      return run_strip < kAny, Kw, Stride, 1, kLong ? kNarrowTile : kWide,
             true > (job, run, {narrow_end, cols.end});
    run_strip<kAny, Kw, Stride, 1, kWide, true>(job, run, {narrow_end, cols.end});
  });
}

template <int Kw, int Stride, class T>
void run_strips(const ChannelJob<T>& job, Range rows) {
  const Index width = job.cols.out;
  const bool regular = is_regular(job.cols);
  if constexpr (constexpr int kTall = kTallTile<Kw, Stride>; kTall > 0) {
    // Flat tiles take the columns that are left, so leave them none or a useful number.
    Index tall_end = width - width % kTall;
    if (kTall < kNarrowTile && tall_end < width) tall_end -= width % kTall == 3 ? kTall : 2 * kTall;
    const Axis& down = job.rows;
    if (rows.size() >= 2 && tall_end > 0 && regular && down.kernel == Kw && down.stride == 1 &&
        down.dilation == 1 && is_regular(down)) {
      const Range pairs{rows.begin, rows.end - rows.size() % 2};
      for_each_run(down, pairs, 2, [&](const RowRun& run) {
        run_strip<Kw, Kw, 1, 2, kTall, false>(job, run, {0, tall_end});
      });
      if (tall_end < width) run_flat_strips<Kw, Stride>(job, pairs, {tall_end, width}, regular);
      rows.begin = pairs.end;
    }
  }
  if (rows.size() > 0) run_flat_strips<Kw, Stride>(job, rows, {0, width}, regular);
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
