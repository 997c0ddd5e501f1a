// kernels: what the int8 kernels without vectors share. They keep next to nothing on the stack, and read
// weights in TFLite's order, so packing is only a copy.
#pragma once

#include <cstddef>
#include <cstdint>

#include "dwconv/core/filter.hpp"
#include "dwconv/kernels/int8/rescale.hpp"
#include "dwconv/simd/int8/pairs.hpp"

namespace dwconv::detail {
inline namespace DWCONV_TARGET {

/// Three words for each output, and the weights.
template <bool Depthwise>
Index plain_size(const Shape& weight, Index /*groups*/) {
  return 3 * (Depthwise ? weight.c : weight.n) + ceil_div(volume(weight), 4);
}

/// Leaves a filter that looks like one of the caller's, with multipliers in the place of scales.
template <bool Depthwise>
DWCONV_SETUP void pack_plain(Filter<std::int8_t>& filter, std::int32_t* packed) {
  const Shape& shape = filter.weight.shape();
  const Index outputs = Depthwise ? shape.c : shape.n;
  Quantization& quantization = filter.quantization;
  std::int32_t* const multipliers = packed + outputs;
  std::int32_t* const shifts = multipliers + outputs;
  const bool in_float = quantization.rounding == Rounding::float32;
  for (Index c = 0; c < outputs; ++c) {
    packed[c] = filter.bias != nullptr ? filter.bias[c] : 0;
    if (in_float) {
      write(reinterpret_cast<float*>(multipliers + c), of_channel(quantization.weight_scales, c));
    } else {
      const Multiplier multiplier = multiplier_of(quantization, c);
      multipliers[c] = multiplier.value;
      shifts[c] = multiplier.shift;
    }
  }
  auto* next = reinterpret_cast<std::int8_t*>(shifts + outputs);
  const TensorView<const std::int8_t> copy = dense<const std::int8_t>(next, shape, Layout::nhwc);
  for (Index pixel = 0; pixel < shape.n * shape.h * shape.w; ++pixel) {
    const std::int8_t* const source =
        filter.weight.at(pixel / (shape.h * shape.w), 0, pixel / shape.w % shape.h, pixel % shape.w);
    for (Index c = 0; c < shape.c; ++c) *next++ = source[c * filter.weight.strides().c];
  }
  const auto count = static_cast<std::size_t>(outputs);
  filter.weight = copy;
  filter.bias = packed;
  quantization.has_scales = in_float;
  quantization.weight_scales = {reinterpret_cast<const float*>(multipliers), in_float ? count : 0};
  quantization.fixed.multipliers = {multipliers, in_float ? 0 : count};
  quantization.fixed.shifts = {shifts, in_float ? 0 : count};
}

using simd::WideQuad;

/// Up to four bytes, `step` apart, as simd::load_bytes() would give them.
DWCONV_INLINE std::uint32_t gather_bytes(const std::int8_t* source, Index step, Index count) {
  std::uint32_t bytes = 0;
  for (Index i = count - 1; i >= 0; --i) bytes = bytes << 8 | simd::load_bytes<1>(source + i * step);
  return bytes;
}

/// Takes one channel's sums to bytes, in any mode.
struct AnyFinish {
  Rescale rescale;

  DWCONV_NOINLINE std::int8_t operator()(simd::Total total, const Quantization& quantization) const {
    auto sum = static_cast<std::int32_t>(total);
    if (rescale.left != 0)
      sum = static_cast<std::int32_t>(max(-kSaturatingSum, min(sum, kSaturatingSum)) * (1 << rescale.left));
    std::int32_t value = 0;
    if (quantization.rounding == Rounding::float32) {
      // Floats next to 1.5 * 2^23 are integers. The clamp also keeps the two steps from being fused.
      const float product = static_cast<float>(sum) * bit_cast<float>(rescale.multiplier);
      value = bit_cast<std::int32_t>((product < -512 ? -512 : (product > 512 ? 512 : product)) + 0x1.8p23F) -
              0x4b400000;
    } else {
      const auto high =
          static_cast<std::int32_t>((std::int64_t{sum} * rescale.multiplier + rescale.nudge) >> 31);
      value = (((high - (rescale.nudge != 0 && sum < 0 ? 1 : 0)) >> rescale.right) + 1) >> 1;
    }
    const FixedPoint& fixed = quantization.fixed;
    return static_cast<std::int8_t>(max(fixed.low, min(Index{value} + fixed.output_zero_point, fixed.high)));
  }
};

/// The same for the scales of real networks, in a third of the instructions. One 64-bit multiply-add takes in
/// both roundings and the zero point.
struct QuickFinish {
  std::int32_t multiplier, addend, shift;

  /// What all channels have in common.
  struct Limits {
    std::uint32_t sign;               ///< the sign bit, if the rounding is double
    std::uint32_t headroom, to_int8;  ///< in each byte

    DWCONV_INLINE static Limits of(const Quantization& quantization) {
      const FixedPoint& fixed = quantization.fixed;
      const auto in_each_byte = [](std::int32_t value) {
        return (static_cast<std::uint32_t>(value) & 255U) * 0x1010101U;
      };
      return {quantization.rounding == Rounding::double_rounding ? 0x80000000U : 0,
              in_each_byte(255 - (fixed.high - fixed.low)), in_each_byte(fixed.high - 255)};
    }

    /// Finishes up to four results of above_low(), one in each byte.
    [[nodiscard]] DWCONV_INLINE std::uint32_t apply(std::uint32_t bytes) const {
      return simd::add_to_bytes(bytes, headroom, to_int8);
    }
  };

  /// Says whether the channel's scale suits.
  DWCONV_INLINE bool set(const Quantization& quantization, Index channel) {
    if (quantization.rounding == Rounding::float32) return false;
    const Multiplier scale = multiplier_of(quantization, channel);
    if (scale.shift > -2 || scale.shift < -22) return false;
    const std::int32_t zero = quantization.fixed.output_zero_point - quantization.fixed.low;
    *this = {scale.value, (2 * zero + 1) * (std::int32_t{1} << (-scale.shift - 2)), -scale.shift - 1};
    return true;
  }

  [[nodiscard]] DWCONV_INLINE std::uint32_t above_low(simd::Total total, std::uint32_t sign) const {
    const std::uint32_t negative = total & sign;
    const auto upper = static_cast<std::uint32_t>(addend + (static_cast<std::int32_t>(negative) >> 31));
    return simd::saturated_byte(
        simd::multiply_add_high(static_cast<std::int32_t>(total), multiplier, upper, negative | sign >> 1) >>
        shift);
  }
};

}  // namespace DWCONV_TARGET
}  // namespace dwconv::detail
