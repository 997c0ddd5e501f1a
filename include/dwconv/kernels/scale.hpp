// kernels: a 1x1 kernel in NHWC. No input is used twice, so all that matters is to go through memory in
// order.
#pragma once

#include "dwconv/core/depthwise_problem.hpp"
#include "dwconv/kernels/direct.hpp"
#include "dwconv/kernels/weights.hpp"

namespace dwconv::detail {
inline namespace DWCONV_TARGET {

template <class T>
bool scale_accepts(const Problem<T>& problem) {
  const auto fits = [](const Axis& axis) {
    return axis.kernel == 1 && axis.pad <= 0 && axis.start(axis.out - 1) < axis.in;
  };
  return fits(problem.rows) && fits(problem.cols) && direct_accepts(problem);
}

/// With few vectors to a pixel, the tiles of the direct route are in order already, and cost less.
template <class T>
bool scale_suits(const Problem<T>& problem) {
  return problem.channels.size() >= 8 * kLanes;
}

template <class T>
void run_scale(const Problem<T>& problem, const Filter<T>& filter, Arena& arena) {
  const Range vectors = vectors_of(problem.channels);
  const Index last = problem.channels.end - kLanes;
  const Activation activation = problem.activation;
  const auto [batch, channels, height, width] = problem.y.shape();
  for (Index first = vectors.begin; first < vectors.end; first += kArenaVectors / 2) {
    const Range some{first, min(first + kArenaVectors / 2, vectors.end)};
    const float* const weights = fetch_weights(problem, filter, some, arena.floats).bias;
    for (Index pixel = 0; pixel < batch * height * width; ++pixel) {
      const Index n = pixel / (height * width);
      const Index row = pixel / width % height;
      const Index col = pixel % width;
      const T* const x = problem.x.at(n, 0, problem.rows.start(row), problem.cols.start(col));
      T* const y = problem.y.at(n, 0, row, col);
      const float* bias = weights;
      for (Index next = some.begin * kLanes; next < some.end * kLanes;
           next += kLanes, bias += packed_vector_size(1)) {
        const Index c = min(next, last);
        Vec sum[] = {simd::fma(simd::load(x + c), simd::load(bias + kLanes), simd::load(bias))};
        simd::activate(sum, activation);
        simd::store(y + c, sum[0]);
      }
    }
  }
}

}  // namespace DWCONV_TARGET
}  // namespace dwconv::detail
