// core: how int8 values stand for real ones, and the checks of that.
#pragma once

#include <cstdint>

#include "dwconv/core/config.hpp"
#include "dwconv/core/geometry.hpp"
#include "dwconv/core/params.hpp"
#include "dwconv/core/status.hpp"
#include "dwconv/core/view.hpp"

namespace dwconv {

/// How a sum is scaled to the output. docs/quantization.md has the formulas.
enum class Rounding {
  double_rounding,  ///< TFLite's reference kernels, TFLite Micro and CMSIS-NN
  single_rounding,  ///< the same, built with their option of that name
  float32,          ///< ONNX Runtime and XNNPACK
};

/// The value q stands for scale * (q - zero_point).
struct Affine {
  float scale;
  std::int32_t zero_point;
};

/// Scales that an engine has already turned into multiplier * 2^(shift - 31), with its clamp.
struct FixedPoint {
  std::int32_t input_zero_point;
  Span<const std::int32_t> multipliers, shifts;  ///< one for each output channel, or one for all
  std::int32_t output_zero_point;
  std::int32_t low = -128, high = 127;
};

struct Quantization {
  DWCONV_INLINE Quantization() = default;

  /// With one weight scale for each output channel, or one for all. Params gives the clamp.
  DWCONV_INLINE Quantization(Affine of_input, Span<const float> of_weights, Affine of_output,
                             Rounding mode = Rounding::double_rounding)
      : input_scale(of_input.scale),
        output_scale(of_output.scale),
        weight_scales(of_weights),
        fixed{of_input.zero_point, {}, {}, of_output.zero_point},
        rounding(mode) {}

  DWCONV_INLINE Quantization(const FixedPoint& given, Rounding mode = Rounding::double_rounding)
      : fixed(given), rounding(mode), has_scales(false) {}

  float input_scale = 0, output_scale = 0;
  Span<const float> weight_scales;
  FixedPoint fixed{};
  Rounding rounding = Rounding::double_rounding;
  bool has_scales = true;
};

namespace detail {
inline namespace DWCONV_TARGET {

DWCONV_INLINE bool is_scale(float value) { return value > 0 && value < __builtin_inff(); }
DWCONV_INLINE bool is_int8(std::int32_t value) { return value >= -128 && value <= 127; }

template <class T>
DWCONV_INLINE T of_channel(Span<const T> values, Index channel) {
  return values.data()[values.size() == 1 ? 0 : channel];
}

DWCONV_SETUP Status check_per_channel(const char* name, const void* data, std::size_t size, Index channels) {
  if (const auto count = static_cast<Index>(size); count != 1 && count != channels) {
    return {StatusCode::shape_mismatch, name, "has {} elements, but needs 1 or {}", count, channels};
  }
  return data == nullptr ? Status(StatusCode::null_data, name, "data is null") : Status();
}

inline Status check_scales(const Quantization& quantization, Index channels) {
  constexpr auto kInvalid = StatusCode::invalid_argument;
  const Span<const float> scales = quantization.weight_scales;
  if (!is_scale(quantization.input_scale) || !is_scale(quantization.output_scale)) {
    return {kInvalid, "quantization", "the scales of x and y, {f} and {f}, must be positive and finite",
            float_bits(quantization.input_scale), float_bits(quantization.output_scale)};
  }
  DWCONV_TRY(check_per_channel("weight_scales", scales.data(), scales.size(), channels));
  for (Index c = 0; c < static_cast<Index>(scales.size()); ++c) {
    if (is_scale(scales.data()[c])) continue;
    return {kInvalid, "weight_scales", "scale {} is {f}, but must be positive and finite", c,
            float_bits(scales.data()[c])};
  }
  return {};
}

DWCONV_INLINE Status check_multipliers(const FixedPoint& fixed, Index channels) {
  constexpr auto kInvalid = StatusCode::invalid_argument;
  DWCONV_TRY(check_per_channel("multipliers", fixed.multipliers.data(), fixed.multipliers.size(), channels));
  DWCONV_TRY(check_per_channel("shifts", fixed.shifts.data(), fixed.shifts.size(), channels));
  for (Index c = 0; c < static_cast<Index>(fixed.multipliers.size()); ++c) {
    const Index multiplier = fixed.multipliers.data()[c];
    if (multiplier < 0) return {kInvalid, "multipliers", "multiplier {} is {}, below 0", c, multiplier};
  }
  for (Index c = 0; c < static_cast<Index>(fixed.shifts.size()); ++c) {
    const Index shift = fixed.shifts.data()[c];
    if (shift < -31 || shift > 31) return {kInvalid, "shifts", "shift {} is {}, outside -31 to 31", c, shift};
  }
  return {};
}

DWCONV_SETUP Status check_quantization(const Quantization& quantization, const Activation& activation,
                                       Index channels) {
  constexpr auto kInvalid = StatusCode::invalid_argument;
  const FixedPoint& fixed = quantization.fixed;
  if (!is_int8(fixed.input_zero_point) || !is_int8(fixed.output_zero_point)) {
    return {kInvalid, "quantization", "the zero points of x and y, {} and {}, must be in -128 to 127",
            fixed.input_zero_point, fixed.output_zero_point};
  }
  if (!is_int8(fixed.low) || !is_int8(fixed.high) || fixed.low > fixed.high) {
    return {kInvalid, "quantization", "the clamp needs -128 <= low <= high <= 127, not {} and {}", fixed.low,
            fixed.high};
  }
  if (activation.kind == Activation::Kind::hard_swish)
    return {kInvalid, "activation", "int8 fuses only clamps"};
  if (quantization.has_scales) return check_scales(quantization, channels);
  if (activation.kind != Activation::Kind::none) {
    return {kInvalid, "activation", "needs scales; with multipliers, use FixedPoint's low and high"};
  }
  if (quantization.rounding == Rounding::float32) {
    return {kInvalid, "quantization", "float32 rounding needs scales, not multipliers"};
  }
  return check_multipliers(fixed, channels);
}

/// The output of one stage is the input of the next, so the two must describe it alike.
inline Status check_chained(const Quantization& first, const Quantization& second) {
  const bool scales_differ =
      first.has_scales && second.has_scales && first.output_scale != second.input_scale;
  if (!scales_differ && first.fixed.output_zero_point == second.fixed.input_zero_point) return {};
  return {StatusCode::invalid_argument,
          "pw_quantization",
          "its input has scale {f} and zero point {}, but the depthwise output has {f} and {}",
          float_bits(second.input_scale),
          second.fixed.input_zero_point,
          float_bits(first.output_scale),
          first.fixed.output_zero_point};
}

/// Puts the activation's bounds in fixed.low and fixed.high.
DWCONV_INLINE void apply_clamp(Quantization& quantization, const Activation& activation) {
  if (activation.kind != Activation::Kind::clamp) return;
  const auto quantized = [&quantization](float bound) {
    const float steps = bound / quantization.output_scale;
    const float near = steps < -256 ? -256 : (steps > 256 ? 256 : steps);
    const auto halves = static_cast<Index>(2 * near);
    const Index rounded = (halves + (halves < 0 ? -1 : 1)) / 2;  // ties away from zero
    return static_cast<std::int32_t>(max(-128, min(quantization.fixed.output_zero_point + rounded, 127)));
  };
  quantization.fixed.low = quantized(activation.low);
  quantization.fixed.high = quantized(activation.high);
}

}  // namespace DWCONV_TARGET
}  // namespace detail
}  // namespace dwconv
