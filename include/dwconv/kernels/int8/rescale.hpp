// kernels: one channel's scale in the form that every int8 kernel applies. Nothing here uses double.
#pragma once

#include <cstdint>

#include "dwconv/core/arithmetic.hpp"
#include "dwconv/core/quantization.hpp"

namespace dwconv::detail {
inline namespace DWCONV_TARGET {

/// value * 2^(shift - 31).
struct Multiplier {
  std::int32_t value, shift;
};

/// input * weight / output, as TFLite finds it: in double, then to 31 bits with ties away from zero.
inline Multiplier multiplier_of(float input, float weight, float output) {
  struct Parts {
    std::uint32_t mantissa;  // of 24 bits
    int exponent;
  };
  const auto parts_of = [](float scale) {
    const auto bits = bit_cast<std::uint32_t>(scale);
    if (bits >> 23 != 0) return Parts{(bits & 0x7fffffU) | 0x800000U, static_cast<int>(bits >> 23) - 150};
    Parts subnormal{bits, -149};
    for (; subnormal.mantissa >> 23 == 0; --subnormal.exponent) subnormal.mantissa *= 2;
    return subnormal;
  };
  const Parts a = parts_of(input);
  const Parts b = parts_of(weight);
  const auto [divisor, exponent] = parts_of(output);
  std::uint64_t dividend = std::uint64_t{a.mantissa} * b.mantissa << 6;
  int shift = a.exponent + b.exponent - exponent + 25;
  for (; dividend >> 30 < divisor; --shift) dividend *= 2;

  // Long division, since a microcontroller divides only 32 bits.
  std::uint32_t value = 0;
  auto rest = static_cast<std::uint32_t>(dividend >> 32);
  for (int bit = 24; bit >= 0; bit -= 8) {
    rest = rest << 8 | (static_cast<std::uint32_t>(dividend) >> bit & 255U);
    value = value << 8 | rest / divisor;
    rest %= divisor;
  }
  // A double has 22 more bits, and would itself round a rest of 1/2 - 2^-23 up to a tie.
  if (std::uint64_t{rest} << 23 >= std::uint64_t{divisor} * ((1U << 22) - 1)) ++value;
  const auto carry = static_cast<int>(value >> 31);
  if (shift + carry < -31) return {0, 0};
  return {static_cast<std::int32_t>(value >> carry), static_cast<std::int32_t>(min(shift + carry, 31))};
}

DWCONV_INLINE Multiplier multiplier_of(const Quantization& quantization, Index channel) {
  if (quantization.has_scales) {
    return multiplier_of(quantization.input_scale, of_channel(quantization.weight_scales, channel),
                         quantization.output_scale);
  }
  return {of_channel(quantization.fixed.multipliers, channel),
          of_channel(quantization.fixed.shifts, channel)};
}

/// With a scale of a half or more, any sum past this saturates the output.
constexpr std::int32_t kSaturatingSum = 1024;
constexpr std::int32_t kNudge = 1 << 30;

/// Both integer modes, with no step that can overflow. If `left` is not zero, the sum is first clamped to
/// kSaturatingSum and shifted by it. Then
///   high = ((sum * multiplier + nudge) >> 31) - (nudge != 0 && sum < 0)
///   result = ((high >> right) + 1) >> 1
/// In float32, `multiplier` has the bits of the scale, and `left` undoes a halving of it.
struct Rescale {
  std::int32_t multiplier, nudge, left, right;
};

DWCONV_INLINE Rescale rescale_of(const Quantization& quantization, Index channel) {
  if (quantization.rounding == Rounding::float32) {
    const float scale = quantization.input_scale * of_channel(quantization.weight_scales, channel) /
                        quantization.output_scale;
    if (scale < 0.5F) return {bit_cast<std::int32_t>(scale), 0, 0, 0};
    return {bit_cast<std::int32_t>(scale < kSaturatingSum ? scale / 2 : kSaturatingSum), 0, 1, 0};
  }
  auto [value, shift] = multiplier_of(quantization, channel);
  if (shift < 0)
    return {value, quantization.rounding == Rounding::double_rounding ? kNudge : 0, 0, -shift - 1};
  if (value == 0) return {};
  // With no shift to the right, the two modes are one.
  for (; value < kNudge && shift >= 0; --shift) value *= 2;
  return {value, 0, static_cast<std::int32_t>(min(shift, 9) + 1), 0};
}

}  // namespace DWCONV_TARGET
}  // namespace dwconv::detail
