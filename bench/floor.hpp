// The floor of a layer: the larger of the time to stream its tensors once and the time of its multiply-adds.
#pragma once

#include <benchmark/benchmark.h>

#include <algorithm>
#include <cstddef>

#include "dwconv/simd/vec.hpp"
#include "support/layer.hpp"
#include "timing.hpp"

namespace bench {

namespace simd = dwconv::detail::simd;
using dwconv::Index;
using dwconv::detail::volume;

/// Multiply-adds per second, from registers alone.
inline double peak_rate() {
  static const double rate = [] {
    constexpr int kChains = 12;
    constexpr int kSteps = 100000;
    const auto spin = [] {
      float seed = 0.5F;
      benchmark::DoNotOptimize(seed);
      simd::Vec sums[kChains];
      DWCONV_UNROLL
      for (int i = 0; i < kChains; ++i) sums[i] = simd::Vec(seed + static_cast<float>(i));
      for (int step = 0; step < kSteps; ++step) {
        DWCONV_UNROLL
        for (simd::Vec& sum : sums) sum = simd::fma(simd::Vec(seed), simd::Vec(seed), sum);
      }
      simd::Vec total(0.0F);
      DWCONV_UNROLL
      for (const simd::Vec& sum : sums) total += sum;
      benchmark::DoNotOptimize(total);
    };
    Contender peak("peak", spin);
    for (int turn = 0; turn < 51; ++turn) peak.take_turn();
    return double{kChains} * kSteps * simd::kLanes / peak.median();
  }();
  return rate;
}

/// Those over padding do not count.
inline double multiply_adds(const support::Layer& layer) {
  dwconv::detail::Geometry geometry{};
  static_cast<void>(dwconv::detail::find_geometry(layer.x, layer.kernel, layer.params, geometry));
  const auto taps = [](const dwconv::detail::Axis& axis) {
    Index total = 0;
    for (Index i = 0; i < axis.out; ++i) total += axis.real_taps(i).size();
    return static_cast<double>(total);
  };
  const Index pointwise = layer.kind == support::Kind::separable ? volume(layer.y()) * layer.channels() : 0;
  return static_cast<double>(layer.x.n * layer.channels() * layer.weight().c) * taps(geometry.rows) *
             taps(geometry.cols) +
         static_cast<double>(pointwise);
}

/// Reads one word of every cache line of x and writes one of y, both at once and in order.
inline void stream(const void* x, std::size_t x_bytes, void* y, std::size_t y_bytes) {
  constexpr std::size_t kLine = 64;
  const std::size_t lines = std::max<std::size_t>(std::max(x_bytes, y_bytes) / kLine, 1);
  // In 2^-16ths of a byte, so that the smaller tensor moves on by less than a line.
  const std::size_t x_step = (x_bytes << 16) / lines;
  const std::size_t y_step = (y_bytes << 16) / lines;
  const auto* const source = static_cast<const volatile char*>(x);
  auto* const target = static_cast<volatile char*>(y);
  for (std::size_t line = 0; line < lines; ++line) target[line * y_step >> 16] = source[line * x_step >> 16];
}

}  // namespace bench
