// kernels: the pointwise route for NCHW, in place. A lane is a pixel, and weights are broadcast.
#pragma once

#include <type_traits>

#include "dwconv/core/pointwise.hpp"
#include "dwconv/kernels/dense/product_tile.hpp"
#include "dwconv/kernels/dense/weights.hpp"

namespace dwconv::detail {
inline namespace DWCONV_TARGET {

/// A tile's output channels, which lie in one vector of the packed weights.
constexpr int kStripChannels = static_cast<int>(min(kLanes, simd::kRegisters / 4));

/// Its vectors of pixels. With few registers, bfloat16 needs one for a constant.
template <class T>
constexpr int kStripVectors = simd::kRegisters < 32 && std::is_same_v<T, bfloat16> ? 2 : 3;

/// For a flattened problem. Compares rough costs, in multiply-adds for a vector of pixels, with run_windows.
template <class T>
bool planes_suit(const Problem<T>& problem, const Filter<T>& filter) {
  constexpr Index kCachedWeights = 1 << 16;
  const Index depth = filter.weight.shape().c;
  const Index outputs = floor_div(filter.weight.shape().n, filter.groups);
  const Index pixels = problem.cols.out;
  // Planes that are a multiple of a large power of two apart evict each other.
  const bool collide = depth > 8 && problem.x.strides().c * Index{sizeof(T)} % 1024 == 0;
  if (!is_pointwise(problem.rows) || !is_pointwise(problem.cols) || problem.x.strides().w != 1 ||
      problem.y.strides().w != 1 || pixels < kLanes || depth * outputs > kCachedWeights || collide) {
    return false;
  }
  constexpr Index kTransposing = 16;
  const Index own = depth * round_up(outputs, kStripChannels) * (depth > 128 ? 9 : 8) / 8;
  return capped_product(round_up(pixels, kLanes), own) <=
         capped_product(pixels, depth * round_up(outputs, kLanes) + kTransposing * (depth + outputs));
}

/// Some pixels of a few output channels.
template <class T>
struct StripJob {
  const T* x;
  Index x_step, depth;
  const float* weights;  ///< the bias of the first channel
  T* y;
  Index y_step, channels;
  Activation activation;
};

template <int Vectors, class T>
DWCONV_NOINLINE void run_plane_tile(const StripJob<T>& job, Index first) {
  ProductTile<kStripChannels, Vectors> tile;
  const float* taps[kStripChannels];
  DWCONV_UNROLL
  for (int c = 0; c < kStripChannels; ++c) taps[c] = job.weights + c;
  tile.for_each([&](int c, int /*v*/, Vec& sum) __attribute__((always_inline)) { sum = Vec(*taps[c]); });
  Cursor x(job.x + first);
  const Index x_step = job.x_step;
  for (Index at = kLanes, end = packed_vector_size(job.depth); at != end; at += kLanes, x.walk(x_step)) {
    tile.add(taps, at, x, Contiguous<T, kLanes>{});
  }
  tile.activate(job.activation);
  T* const y = job.y + first;
  const Index y_step = job.y_step;
  const Index channels = job.channels;
  tile.for_each([&](int c, int v, Vec& sum) __attribute__((always_inline)) {
    if (DWCONV_LIKELY(c < channels)) simd::store(y + c * y_step + Index{v} * kLanes, sum);
  });
}

/// Covers a strip of a row that has at least a vector of pixels. A tile that would pass its end moves back.
template <class T>
DWCONV_INLINE void run_plane_strip(const StripJob<T>& job, Range strip) {
  for (Index next = strip.begin, count = 0; next < strip.end; next += count * kLanes) {
    const Index left = ceil_div(strip.end - next, kLanes);
    count =
        min(left == 4 ? 2 : min(left, kStripVectors<T>), strip.end / kLanes);  // one vector makes a poor tile
    const Index first = min(next, strip.end - count * kLanes);
    (count == 3   ? run_plane_tile<kStripVectors<T>, T>
     : count == 2 ? run_plane_tile<2, T>
                  : run_plane_tile<1, T>)(job, first);
  }
}

template <class T>
DWCONV_NOINLINE void run_plane_row(StripJob<T> job, const Group& group, Index pixels) {
  constexpr Index kStripPixels = Index{kStripVectors<T>} * kLanes;
  constexpr Index kCachedInputs = 2048;
  const Index length = max(kCachedInputs / job.depth / kStripPixels, 2) * kStripPixels;
  T* const y = job.y;
  for (Range strip{0, 0}; strip.end < pixels;) {
    strip = {strip.end, pixels - strip.end <= length + kLanes ? pixels : strip.end + length};
    for (Index vector = group.vectors.begin; vector < group.vectors.end; ++vector) {
      const ChannelBlock lanes = block_of({vector, vector + 1}, group.outputs);
      const Index done = (vector * kLanes - lanes.first) / kStripChannels * kStripChannels;
      for (Index lane = done; lane < lanes.count; lane += kStripChannels) {
        job.weights = group.weights + vector * group.vector_step + lane;
        job.y = y + (lanes.first + lane) * job.y_step;
        job.channels = lanes.count - lane;
        run_plane_strip(job, strip);
      }
    }
  }
}

template <class T>
void run_planes(const Problem<T>& problem, const Filter<T>& filter) {
  const auto& [x, y, rows, cols, channels, multiplier, layout, activation] = problem;
  StripJob<T> job{nullptr, x.strides().c, filter.weight.shape().c, nullptr, nullptr, y.strides().c,
                  0,       activation};
  for (Index n = 0; n < y.shape().n; ++n) {
    for (Index row = 0; row < rows.out; ++row) {
      for_each_group(filter, channels, [&](const Group& group) {
        job.x = problem.x.at(n, group.first_input, row, 0);
        job.y = problem.y.at(n, group.first_output, row, 0);
        run_plane_row(job, group, problem.cols.out);
      });
    }
  }
}

}  // namespace DWCONV_TARGET
}  // namespace dwconv::detail
