// kernels: NHWC in place. The channel-parallel kernel reads x and writes y where they lie.
#pragma once

#include "dwconv/core/depthwise_problem.hpp"
#include "dwconv/core/split.hpp"
#include "dwconv/kernels/channel_job.hpp"
#include "dwconv/kernels/staged.hpp"
#include "dwconv/kernels/weights.hpp"

namespace dwconv::detail {
inline namespace DWCONV_TARGET {

template <class T>
bool direct_accepts(const Problem<T>& problem) {
  return problem.layout == Layout::nhwc && problem.multiplier == 1 && problem.channels.size() >= kLanes &&
         1 + problem.rows.kernel * problem.cols.kernel <= kArenaVectors;
}

/// Pixels a multiple of a large power of two apart fall into the same few cache sets and evict one another.
/// Staging then pays, if each input is used often enough.
template <class T>
bool direct_suits(const Problem<T>& problem) {
  constexpr Index kWayBytes = 4096;
  constexpr Index kWays = 10;
  const Axis& rows = problem.rows;
  const Axis& cols = problem.cols;
  const Index pitch = abs(problem.x.strides().w * cols.dilation * Index{sizeof(T)}) | kWayBytes;
  const Index lines = min(rows.kernel, rows.in) * min(cols.in, 9 * min(cols.stride, 4) + cols.kernel);
  const bool evicts = lines * (pitch & -pitch) > kWays * kWayBytes && (pitch & -pitch) >= kWayBytes / 8;
  return !evicts || cols.dilation > 1 ||
         rows.kernel * cols.kernel < 6 * min(rows.stride, 16) * min(cols.stride, 16);
}

template <class T>
DWCONV_INLINE ChannelJob<T> in_place_job(const Problem<T>& problem, Index n, Index first_channel,
                                         Index channels, const PackedWeights& weights) {
  const Strides& x_step = problem.x.strides();
  const Strides& y_step = problem.y.strides();
  return {{problem.x.at(n, first_channel, 0, 0), x_step.h, x_step.w},
          {problem.y.at(n, first_channel, 0, 0), y_step.h, y_step.w},
          false,
          problem.rows,
          problem.cols,
          channels,
          weights,
          problem.activation};
}

/// How many vectors of channels to take in one pass over an image. Few keep a tile's neighbours in the
/// first-level cache; all of them keep the memory streams in order. Whichever is the limit decides.
template <class T>
DWCONV_INLINE Index vectors_per_pass(const Problem<T>& problem) {
  const auto [n, c, h, w] = problem.x.shape();
  const Index taps = problem.rows.kernel * problem.cols.kernel;
  const Index most = kArenaVectors / (1 + taps);
  const bool compute_bound = taps > 16;
  const Index streamed_bytes = compute_bound ? 8 << 20 : 1 << 19;
  if (taps <= 4 || (compute_bound ? n : 1) * c * h * w * Index{sizeof(T)} > streamed_bytes) return most;
  return min(most, (compute_bound ? 128 : 512) / (kLanes * Index{sizeof(T)}));
}

template <class T, int OnlyKw>
void run_direct(const Problem<T>& problem, const Filter<T>& filter, Arena& arena) {
  const Range vectors = vectors_of(problem.channels);
  const Index most = vectors_per_pass(problem);
  const Index block =
      vectors.size() <= most
          ? most
          : round_up(ceil_div(vectors.size(), ceil_div(vectors.size(), most)), most % 4 == 0 ? 4 : 1);
  const Index band = vectors.size() > block ? 16 : 4;
  for (Index first = vectors.begin; first < vectors.end; first += block) {
    const Range some{first, min(first + block, vectors.end)};
    const Index channel = block_of(some, problem.channels.end).first;
    const Index count = min(some.end * kLanes, problem.channels.end) - channel;
    const PackedWeights weights = fetch_weights(problem, filter, some, arena.floats);
    for (Index n = 0; n < problem.y.shape().n; ++n) {
      const ChannelJob<T> job = in_place_job(problem, n, channel, count, weights);
      const Index rows = problem.rows.out;
      for (Index row = 0, height = 0; row < rows; row += height) {
        height = rows - row <= 2 * band ? rows - row : band;
        run_channel_job<OnlyKw>(job, {row, row + height});
      }
    }
  }
}

/// Fewer channels than lanes, in images without gaps. A vector runs on into the next pixels: what it reads
/// there is ignored, and what it writes there is written again.
template <class T>
bool overrun_accepts(const Problem<T>& problem) {
  const Index channels = problem.y.shape().c;
  const auto is_dense = [channels](const auto& view) {
    return view.strides().w == channels && view.strides().h == view.shape().w * channels &&
           view.strides().h >= kLanes;
  };
  return problem.layout == Layout::nhwc && problem.multiplier == 1 && channels < kLanes &&
         problem.cols.dilation == 1 && is_dense(problem.x) && is_dense(problem.y) &&
         1 + problem.rows.kernel * problem.cols.kernel <= kArenaVectors;
}

template <class T, int OnlyKw>
void run_overrun(const Problem<T>& problem, const Filter<T>& filter, Arena& arena) {
  // The last row of x and of y has no row to run on into, so the outputs that touch them are staged.
  const Axis& rows = problem.rows;
  const Index safe = min(rows.out - 1, ceil_div(max(0, rows.in - rows.span(1) + rows.pad), rows.stride));
  const Shape& shape = problem.y.shape();
  const PackedWeights weights = fetch_weights(problem, filter, {0, 1}, arena.floats);
  for (Index n = 0; n < shape.n; ++n) {
    const ChannelJob<T> job = in_place_job(problem, n, 0, kLanes, weights);
    for (Index row = 0; row < safe; ++row) run_channel_job<OnlyKw>(job, {row, row + 1});
  }
  run_staged<T, OnlyKw>(narrowed(problem, {{0, shape.n}, problem.channels, {safe, shape.h}, {0, shape.w}}),
                        filter, arena);
}

}  // namespace DWCONV_TARGET
}  // namespace dwconv::detail
