// kernels: NHWC in place, with a tile that runs along the channels of a few pixels. Inputs are not shared
// between outputs, but memory is read in few streams and by whole cache lines. That wins where inputs are
// hardly reused anyway, and the tiles of the direct route would evict them from the cache.
#pragma once

#include <cstddef>

#include "dwconv/core/backends.hpp"
#include "dwconv/kernels/direct.hpp"
#include "dwconv/kernels/weights.hpp"

namespace dwconv::detail {
inline namespace DWCONV_TARGET {

constexpr int kPixelVectors = 4;
constexpr int kMostPixels = 3;

template <class T>
bool pixelwise_accepts(const Problem<T>& problem) {
  const Index channels = problem.channels.size();
  return direct_accepts(problem) && channels % (Index{kPixelVectors} * kLanes) == 0 &&
         kPixelVectors * (1 + problem.rows.kernel * problem.cols.kernel) <= kArenaVectors;
}

template <class T>
bool pixelwise_suits(const Problem<T>& problem) {
  return evicts_inputs(problem) && !staging_pays(problem);
}

/// Computes Pixels outputs from (row, col) on, which all have the same taps over padding.
template <int Pixels, class T>
DWCONV_NOINLINE void run_pixels(const ChannelJob<T>& job, Index row, Index col) {
  const Range rows = job.rows.real_taps(row);
  const Range cols = job.cols.real_taps(col);
  const Index vector_step = job.weights.vector_step;
  const Index tap_step = job.cols.dilation * job.x.col_step;
  const Index pixel_step = job.cols.stride * job.x.col_step;
  Cursor<const T> x = Cursor(job.x.data) + (job.rows.start(row) * job.x.row_step +
                                            job.cols.start(col) * job.x.col_step + cols.begin * tap_step);
  T* y = job.y.data + row * job.y.row_step + col * job.y.col_step;
  const float* bias = job.weights.bias;

  constexpr Index kChannels = Index{kPixelVectors} * kLanes;
  for (Index left = job.channels; left > 0;
       left -= kChannels, x.walk(kChannels), y += kChannels, bias += kPixelVectors * vector_step) {
    Vec sums[std::size_t{Pixels} * kPixelVectors];
    DWCONV_UNROLL
    for (Index i = 0; i < Index{Pixels} * kPixelVectors; ++i)
      sums[i] = simd::load(bias + i % kPixelVectors * vector_step);
    for (Index u = rows.begin; u < rows.end; ++u) {
      const float* tap = bias + packed_vector_size(u * job.cols.kernel + cols.begin);
      Cursor<const T> input = x + u * job.rows.dilation * job.x.row_step;
      for (Index v = cols.size(); v > 0; --v, tap += kLanes, input.walk(tap_step)) {
        DWCONV_UNROLL
        for (Index vector = 0; vector < kPixelVectors; ++vector) {
          const Vec weight = simd::pin(simd::load(tap + vector * vector_step));
          DWCONV_UNROLL
          for (Index pixel = 0; pixel < Pixels; ++pixel) {
            Vec& sum = sums[pixel * kPixelVectors + vector];
            sum = simd::fma(simd::load((input + pixel * pixel_step).get() + vector * kLanes), weight, sum);
          }
        }
      }
    }
    simd::activate(sums, job.activation);
    DWCONV_UNROLL
    for (Index i = 0; i < Index{Pixels} * kPixelVectors; ++i) {
      simd::store(y + i / kPixelVectors * job.y.col_step + i % kPixelVectors * kLanes, sums[i]);
    }
  }
}

template <class T>
void run_pixelwise(const Problem<T>& problem, const Filter<T>& filter, Arena& arena) {
  const Axis& cols = problem.cols;
  const Range vectors = vectors_of(problem.channels);
  const Range inner = steps_inside(-cols.pad, cols.stride, cols.out, cols.in - cols.span(1) + 1);
  const Index block = kArenaVectors / (1 + problem.rows.kernel * cols.kernel) / kPixelVectors * kPixelVectors;
  for (Index first = vectors.begin; first < vectors.end; first += block) {
    const Range some{first, min(first + block, vectors.end)};
    const PackedWeights weights = fetch_weights(problem, filter, some, arena.floats);
    for (Index n = 0; n < problem.y.shape().n; ++n) {
      const ChannelJob<T> job = in_place_job<T>(problem, n, first * kLanes, some.size() * kLanes, weights);
      for (Index row = 0; row < problem.rows.out; ++row) {
        for (Index col = 0; col < cols.out;) {
          const bool several = col >= inner.begin && col + kMostPixels <= inner.end;
          several ? run_pixels<kMostPixels>(job, row, col) : run_pixels<1>(job, row, col);
          col += several ? kMostPixels : 1;
        }
      }
    }
  }
}

}  // namespace DWCONV_TARGET
}  // namespace dwconv::detail
