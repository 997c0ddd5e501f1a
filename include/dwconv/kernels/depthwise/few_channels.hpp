// kernels: NHWC in place, where x has fewer channels than a vector has lanes, as at the start of a network.
//
// With a multiplier, x has one channel, which is broadcast. Otherwise a load runs on into the next pixels,
// and those lanes are ignored. If y too has few channels, a store runs on into pixels that are written after
// it.
#pragma once

#include "dwconv/core/backends.hpp"
#include "dwconv/core/split.hpp"
#include "dwconv/kernels/depthwise/direct.hpp"
#include "dwconv/kernels/depthwise/staged.hpp"

namespace dwconv::detail {
inline namespace DWCONV_TARGET {

template <class T>
bool few_channels_accepts(const Problem<T>& problem) {
  const auto may_overrun = [](const auto& view) {
    const auto [n, c, h, w] = view.shape();
    return view.strides().w == c && view.strides().h == w * c && w * c >= kLanes;
  };
  const Index vectors = vectors_of(problem.channels).size();
  const bool loads = problem.multiplier > 1 ? problem.x.shape().c == 1
                                            : problem.x.shape().c < kLanes && may_overrun(problem.x);
  const bool stores =
      problem.channels.size() >= kLanes || (may_overrun(problem.y) && problem.cols.dilation == 1);
  return problem.layout == Layout::nhwc && loads && stores &&
         vectors * (1 + problem.rows.kernel * problem.cols.kernel) <= kArenaVectors;
}

/// Only 3x3 has tiles that broadcast. With larger kernels, staging costs little.
template <class T>
bool few_channels_suits(const Problem<T>& problem) {
  return problem.multiplier == 1 || problem.cols.kernel <= 3;
}

template <class T, int OnlyKw>
void run_few_channels(const Problem<T>& problem, const Filter<T>& filter, Arena& arena) {
  const Axis& rows = problem.rows;
  const Shape& shape = problem.y.shape();
  const PackedWeights weights = fetch_weights(problem, filter, vectors_of(problem.channels), arena.floats);
  const Index channels = max(problem.channels.size(), kLanes);

  // The last row of x and of y has no row to run on into, so the outputs that touch those are staged.
  const bool overruns = problem.channels.size() < kLanes;
  const Index clear_of_x = ceil_div(max(0, rows.in - rows.span(1) + rows.pad), rows.stride);
  const Index safe = !overruns                ? rows.out
                     : problem.multiplier > 1 ? rows.out - 1
                                              : min(rows.out - 1, clear_of_x);
  const Index band = overruns ? 1 : 4;
  for (Index n = 0; n < shape.n; ++n) {
    for (Index row = 0; row < safe; row += band) {
      const Range some{row, min(row + band, safe)};
      if (problem.multiplier > 1) {
        run_channel_job<3>(in_place_job<Repeated<T>>(problem, n, problem.channels.begin, channels, weights),
                           some);
      } else {
        run_channel_job<OnlyKw>(in_place_job<T>(problem, n, 0, channels, weights), some);
      }
    }
  }
  if (!overruns) return;
  const Box rest{{0, shape.n}, problem.channels, {safe, shape.h}, {0, shape.w}};
  run_staged<T, OnlyKw>(narrowed(problem, rest), filter, arena);
}

}  // namespace DWCONV_TARGET
}  // namespace dwconv::detail
