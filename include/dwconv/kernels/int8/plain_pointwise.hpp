// kernels: int8 pointwise without vectors. Some pixels are widened into the stage, and then taken through one
// output channel at a time, so that its scale is found once.
#pragma once

#include <cstddef>
#include <cstdint>

#include "dwconv/core/pointwise.hpp"
#include "dwconv/core/split.hpp"
#include "dwconv/kernels/int8/plain.hpp"
#include "dwconv/simd/cursor.hpp"

namespace dwconv::detail {
inline namespace DWCONV_TARGET {

/// The stage holds tiles of this many pixels: their first four channels, then their next four, and so on.
constexpr Index kQuadPixels = 4;

/// One output channel of the staged pixels.
struct ChannelRow {
  const WideQuad* inputs;
  Index pixels, depth, y_step, weight_step;
  const std::int8_t* weight;
  std::int8_t* y;
  simd::Total bias;
};

/// With at most four input channels, the weights and the scale all stay in registers.
DWCONV_NOINLINE inline void run_shallow_row(const ChannelRow& row, const QuickFinish& given,
                                            const QuickFinish::Limits& shared) {
  const WideQuad weights = WideQuad::of(gather_bytes(row.weight, 1, row.depth));
  const QuickFinish finish = given;
  QuickFinish::Limits limits = shared;
  const simd::Total bias = row.bias;
  const Index y_step = row.y_step;
  Cursor y(row.y);
  for (const WideQuad *inputs = row.inputs, *const end = inputs + row.pixels; inputs != end; y.walk(y_step)) {
    const auto [even, odd] = simd::load_next(inputs);
    const simd::Total sum = simd::add_both(simd::add_both(bias, even, weights.even), odd, weights.odd);
    keep_in_loop(limits.sign);
    *y.get() = static_cast<std::int8_t>(limits.apply(finish.above_low(sum, limits.sign)));
  }
}

template <bool Quick, class Finish, class Shared>
DWCONV_NOINLINE void run_channel_row(const ChannelRow& row, const Finish& finish, const Shared& shared) {
  const Index whole = row.depth / 4;
  const Index rest = row.depth % 4;
  const WideQuad last = WideQuad::of(
      rest == 0 ? 0 : gather_bytes(row.weight + 4 * whole * row.weight_step, row.weight_step, rest));
  const WideQuad* inputs = row.inputs;
  Cursor y(row.y);
  for (Index left = row.pixels; left > 0; left -= kQuadPixels) {
    simd::Total sums[] = {row.bias, row.bias, row.bias, row.bias};
    const auto add = [&](const WideQuad weights) __attribute__((always_inline)) {
      DWCONV_UNROLL
      for (simd::Total& sum : sums) {
        const auto [even, odd] = simd::load_next(inputs);
        sum = simd::add_both(simd::add_both(sum, even, weights.even), odd, weights.odd);
      }
    };
    Cursor weight(row.weight);
    for (Index k = whole; k > 0; --k, weight.walk(Quick ? 4 : 4 * row.weight_step)) {
      add(WideQuad::of(Quick ? simd::load_bytes<4>(weight.get())
                             : gather_bytes(weight.get(), row.weight_step, 4)));
    }
    if (rest > 0) add(last);

    std::uint32_t bytes = 0;
    DWCONV_UNROLL
    for (Index i = 0; i < kQuadPixels; ++i) {
      if constexpr (Quick) {
        bytes |= finish.above_low(sums[i], shared.sign) << 8 * i;
      } else {
        bytes |= std::uint32_t{static_cast<std::uint8_t>(finish(sums[i], shared))} << 8 * i;
      }
    }
    if constexpr (Quick) bytes = shared.apply(bytes);
    const Index y_step = row.y_step;
    const auto store = [&](Index i) __attribute__((always_inline)) {
      *y.get() = static_cast<std::int8_t>(bytes >> 8 * i);
      y.walk(y_step);
    };
    if (DWCONV_UNLIKELY(left < kQuadPixels)) {
      for (Index i = 0; i < left; ++i) store(i);
      return;
    }
    DWCONV_UNROLL
    for (Index i = 0; i < kQuadPixels; ++i) store(i);
  }
}

/// A last tile that the pixels do not fill repeats the last of them.
DWCONV_NOINLINE inline void widen_pixels(const std::int8_t* x, const Strides& step, Index pixels, Index depth,
                                         std::int32_t zero_point, WideQuad* stage) {
  const simd::Pair offset = simd::pair_of(-zero_point, -zero_point);
  for (Index first = 0; first < pixels; first += kQuadPixels) {
    for (Index c = 0; c < depth; c += 4) {
      for (Index i = first; i < first + kQuadPixels; ++i) {
        const std::int8_t* const source = x + min(i, pixels - 1) * step.w + c * step.c;
        const std::uint32_t bytes = step.c == 1 && c + 4 <= depth
                                        ? simd::load_bytes<4>(source)
                                        : gather_bytes(source, step.c, min(depth - c, 4));
        *stage++ = {simd::widen<0>(bytes, offset), simd::widen<1>(bytes, offset)};
      }
    }
  }
}

DWCONV_NOINLINE inline void run_channels(const Problem<std::int8_t>& problem,
                                         const Filter<std::int8_t>& filter, ChannelRow& row) {
  const QuickFinish::Limits limits = QuickFinish::Limits::of(filter.quantization);
  std::int8_t* const y = row.y;
  for (Index m = problem.channels.begin; m < problem.channels.end; ++m) {
    row.weight = filter.weight.data() + m * filter.weight.strides().n;
    row.y = y + m * problem.y.strides().c;
    row.bias = filter.bias != nullptr ? static_cast<simd::Total>(filter.bias[m]) : 0;
    if (QuickFinish finish{}; row.weight_step == 1 && finish.set(filter.quantization, m)) {
      row.depth <= 4 ? run_shallow_row(row, finish, limits) : run_channel_row<true>(row, finish, limits);
    } else {
      run_channel_row<false>(row, AnyFinish{rescale_of(filter.quantization, m)}, filter.quantization);
    }
  }
}

inline void run_plain_pointwise(Problem<std::int8_t>& problem, const Filter<std::int8_t>& filter,
                                Span<float> stage) {
  flatten(problem);
  auto* const inputs = reinterpret_cast<WideQuad*>(stage.data());
  ChannelRow row{
      inputs,  0, filter.weight.shape().c, problem.y.strides().w, filter.weight.strides().c, nullptr,
      nullptr, 0};
  const Index tiles =
      static_cast<Index>(stage.size() * sizeof(float) / sizeof(WideQuad)) / round_up(row.depth, 4);
  const Index length = even_piece(ceil_div(problem.cols.out, kQuadPixels), tiles) * kQuadPixels;
  for (Index n = 0; n < problem.y.shape().n; ++n) {
    for (Index i = 0; i < problem.rows.out; ++i) {
      for (Index j = 0; j < problem.cols.out; j += length) {
        row.pixels = min(length, problem.cols.out - j);
        row.y = problem.y.at(n, 0, i, j);
        widen_pixels(problem.x.at(n, 0, i, j), problem.x.strides(), row.pixels, row.depth,
                     filter.quantization.fixed.input_zero_point, inputs);
        run_channels(problem, filter, row);
      }
    }
  }
}

}  // namespace DWCONV_TARGET
}  // namespace dwconv::detail
