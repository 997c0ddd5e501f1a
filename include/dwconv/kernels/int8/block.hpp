// kernels: what the int8 vector kernels share. A block of channels is four vectors of sums, which are scaled
// and narrowed to one vector of bytes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "dwconv/core/filter.hpp"
#include "dwconv/kernels/int8/rescale.hpp"
#include "dwconv/simd/int8/words.hpp"

namespace dwconv::detail {
inline namespace DWCONV_TARGET {

/// A word for each channel of a block, in the order of simd::byte_of().
struct Words {
  alignas(kLanes * 4) std::int32_t lanes[kBlock];

  DWCONV_INLINE Ints operator[](Index vector) const { return simd::load_as<Ints>(lanes + vector * kLanes); }
  DWCONV_INLINE void set(Index vector, Ints value) { simd::store_as(lanes + vector * kLanes, value); }
};

/// The most pixels whose sums wait to be finished.
constexpr Index kRowPixels = 32;

/// Byte i of a block is channel first + i % channels of pixel i / channels. A last block that the channels do
/// not fill moves back, and may also be narrowed to hold several pixels.
struct Block {
  Index first, channels, pixels;

  DWCONV_INLINE static Block at(Index index, Index all_channels, bool several_pixels) {
    const Index left = round_up(all_channels - index * kBlock, 16);
    const Index channels = min(all_channels, several_pixels && 2 * left <= kBlock ? left : kBlock);
    return {min(index * kBlock, all_channels - channels), channels,
            several_pixels && channels < kBlock ? kBlock / channels : 1};
  }

  [[nodiscard]] DWCONV_INLINE Index channel(Index byte) const {
    return first + (byte < channels ? byte : byte % channels);
  }
};

DWCONV_INLINE Range blocks_of(Range channels) {
  return {channels.begin / kBlock, ceil_div(channels.end, kBlock)};
}

/// The start of a packed block: its bias, and the fields of its Rescales.
struct BlockHeader {
  Words bias, multiplier, nudge, left, right;
};
constexpr Index kHeaderWords = sizeof(BlockHeader) / sizeof(Words);

inline void pack_header(const Filter<std::int8_t>& filter, const Block& block, BlockHeader& header) {
  for (Index word = 0; word < kBlock; ++word) {
    const Index channel = block.channel(simd::byte_of(word));
    const Rescale rescale = rescale_of(filter.quantization, channel);
    header.bias.lanes[word] = filter.bias != nullptr ? filter.bias[channel] : 0;
    header.multiplier.lanes[word] = rescale.multiplier;
    header.nudge.lanes[word] = rescale.nudge;
    header.left.lanes[word] = rescale.left;
    header.right.lanes[word] = rescale.right;
  }
}

/// Inputs are multiplied as they are, padding as the zero point. This is what that adds to each sum.
inline void find_excess(const Words* weights, Index count, const Quantization& quantization, Words& excess) {
  Bytes zero_points[kDepth];
  for (Bytes& tap : zero_points) tap = Bytes(static_cast<std::int8_t>(quantization.fixed.input_zero_point));
  Ints inputs[4];
  simd::interleave(zero_points, inputs);
  for (Index vector = 0; vector < 4; ++vector) {
    Ints sum(0);
    for (Index k = 0; k < count; ++k) simd::dot(sum, inputs[0], weights[k][vector]);
    excess.set(vector, sum);
  }
}

/// Keeps what the kernels still read once the weights are packed.
DWCONV_INLINE void leave_callers_arrays(Filter<std::int8_t>& filter, const std::int32_t* packed) {
  filter.refer_to(packed);
  filter.quantization.weight_scales = {};
  filter.quantization.fixed.multipliers = filter.quantization.fixed.shifts = {};
}

struct ByteSteps {
  Index pixel, channel;
};

inline void copy_bytes(const std::int8_t* source, ByteSteps from, std::int8_t* target, ByteSteps to,
                       Index pixels, Index channels) {
  const bool runs = from.channel == 1 && to.channel == 1;
  if (runs && from.pixel == channels && to.pixel == channels) {
    std::memcpy(target, source, static_cast<std::size_t>(pixels * channels));
    return;
  }
  for (Index next = 0; next < channels; next += runs && channels >= 16 ? 16 : 1) {
    if (runs && channels >= 16) {
      const Index c = min(next, channels - 16);
      for (Index i = 0; i < pixels; ++i)
        std::memcpy(target + i * to.pixel + c, source + i * from.pixel + c, 16);
    } else {
      for (Index i = 0; i < pixels; ++i)
        target[i * to.pixel + next * to.channel] = source[i * from.pixel + next * from.channel];
    }
  }
}

/// Turns the sums of a block's pixels into bytes of y.
class BlockWriter {
 public:
  DWCONV_INLINE BlockWriter(const BlockHeader& header, const Quantization& quantization, const Block& block,
                            const Strides& y)
      : header_(header),
        quantization_(quantization),
        block_(block),
        channel_step_(y.c),
        pixel_step_(y.w),
        amplifies_(
            xsimd::any((header.left[0] | header.left[1] | header.left[2] | header.left[3]) != Ints(0))) {}

  /// `y` is the block's first channel of the first pixel.
  DWCONV_NOINLINE void write(Words* sums, Index pixels, std::int8_t* y) const {
    const Index count = ceil_div(pixels, block_.pixels);
    if (DWCONV_UNLIKELY(amplifies_)) amplify(sums, count);
    const bool direct = block_.channels == kBlock && channel_step_ == 1;
    std::int8_t line[kRowPixels * kBlock];
    std::int8_t* const target = direct ? y : line;
    const Index step = direct ? pixel_step_ : block_.channels * block_.pixels;
    quantization_.rounding == Rounding::float32 ? finish<true>(sums, count, target, step)
                                                : finish<false>(sums, count, target, step);
    if (!direct)
      copy_bytes(line, {block_.channels, 1}, y, {pixel_step_, channel_step_}, pixels, block_.channels);
  }

 private:
  void amplify(Words* sums, Index count) const {
    for (Index i = 0; i < count; ++i) {
      for (Index word = 0; word < kBlock; ++word) {
        const std::int32_t left = header_.left.lanes[word];
        std::int32_t& sum = sums[i].lanes[word];
        if (left != 0)
          sum = static_cast<std::int32_t>(max(-kSaturatingSum, min(sum, kSaturatingSum))) * (1 << left);
      }
    }
  }

  template <bool InFloat>
  DWCONV_INLINE void finish(Words* sums, Index count, std::int8_t* target, Index step) const {
    const FixedPoint& fixed = quantization_.fixed;
    // A vector at a time, as the constants of all four would not fit in registers.
    for (Index vector = 0; !InFloat && vector < 4; ++vector) {
      const Ints multiplier = header_.multiplier[vector];
      const Ints nudge = header_.nudge[vector];
      const Ints right = header_.right[vector];
      // 0 with a nudge, and INT32_MIN without. g++ 12 gets a select of integers wrong under -funsigned-char.
      const Ints below = Ints(INT32_MIN) + nudge + nudge;
      for (Index i = 0; i < count; ++i) {
        const Ints sum = sums[i][vector];
        sums[i].set(vector,
                    simd::less_one_where(simd::high_product(sum, multiplier, nudge), below > sum) >> right);
      }
    }
    const Ints scales[] = {header_.multiplier[0], header_.multiplier[1], header_.multiplier[2],
                           header_.multiplier[3]};
    const auto addend =
        static_cast<std::int16_t>(InFloat ? fixed.output_zero_point : 2 * fixed.output_zero_point + 1);
    const Bytes low(static_cast<std::int8_t>(fixed.low));
    const Bytes high(static_cast<std::int8_t>(fixed.high));
    for (Index i = 0; i < count; ++i) {
      Ints values[4];
      DWCONV_UNROLL
      for (Index v = 0; v < 4; ++v)
        values[v] = InFloat ? simd::rounded_product(sums[i][v], scales[v]) : sums[i][v];
      simd::store_as(target + i * step,
                     simd::clamp(simd::narrow < InFloat ? 0 : 1 > (values, addend), low, high));
    }
  }

  const BlockHeader& header_;
  const Quantization& quantization_;
  Block block_;
  Index channel_step_, pixel_step_;
  bool amplifies_;
};

}  // namespace DWCONV_TARGET
}  // namespace dwconv::detail
