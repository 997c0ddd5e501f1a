// reference: one output, from its bias and its products.
#pragma once

#include <cmath>
#include <cstdint>

#include "dwconv/core/filter.hpp"
#include "dwconv/core/params.hpp"
#include "dwconv/core/shapes.hpp"
#include "dwconv/core/split.hpp"

namespace dwconv::reference {
inline namespace DWCONV_TARGET {

inline float activate(float value, const Activation& activation) {
  // A NaN fails both comparisons, and so passes through.
  const auto clamp = [](float v, float low, float high) { return v < low ? low : (v > high ? high : v); };
  switch (activation.kind) {
    case Activation::Kind::clamp:
      return clamp(value, activation.low, activation.high);
    case Activation::Kind::hard_swish:
      return value * (clamp(value + 3.0F, 0.0F, 6.0F) * (1.0F / 6.0F));
    case Activation::Kind::none:
      break;
  }
  return value;
}

/// A sum times its channel's scale, rounded. A result far outside int8 may be cut short.
inline std::int64_t requantize(std::int32_t sum, const Quantization& quantization, Index channel) {
  const auto power = [](int exponent) { return std::int64_t{1} << exponent; };
  std::int64_t multiplier = 0;
  int exponent = 0;
  if (quantization.has_scales) {
    const float weight_scale = detail::of_channel(quantization.weight_scales, channel);
    if (quantization.rounding == Rounding::float32) {
      const float scale = quantization.input_scale * weight_scale / quantization.output_scale;
      const float product = sum == 0 ? 0.0F : static_cast<float>(sum) * scale;
      return static_cast<std::int64_t>(std::nearbyint(std::fmax(-1e6F, std::fmin(product, 1e6F))));
    }
    const double ratio =
        double{quantization.input_scale} * double{weight_scale} / double{quantization.output_scale};
    multiplier = std::llround(std::frexp(ratio, &exponent) * 0x1p31);
    if (multiplier == power(31)) multiplier /= 2, ++exponent;
    if (exponent < -31) return 0;
  } else {
    multiplier = detail::of_channel(quantization.fixed.multipliers, channel);
    exponent = static_cast<int>(detail::of_channel(quantization.fixed.shifts, channel));
  }
  const std::int64_t product = sum * multiplier;
  if (exponent > 30) return product;
  if (quantization.rounding == Rounding::single_rounding || exponent >= 0) {
    return (product + power(30 - exponent)) >> (31 - exponent);
  }
  const std::int64_t high = (product + power(30)) >> 31;
  return (high + power(-exponent - 1) - (high < 0 ? 1 : 0)) >> -exponent;
}

template <class T>
class Output {
 public:
  Output(const detail::Filter<T>& filter, Index channel) : filter_(filter), channel_(channel) {
    if (filter.bias != nullptr) sum_ = detail::read(filter.bias + channel);
  }

  void add(const T* x, const T* weight) {
    if constexpr (detail::kIsQuantized<T>) {
      const std::int32_t product = *weight * (*x - filter_.quantization.fixed.input_zero_point);
      __builtin_add_overflow(sum_, product, &sum_);  // it wraps around
    } else {
      sum_ = std::fmaf(detail::read(x), detail::read(weight), sum_);
    }
  }

  [[nodiscard]] T result([[maybe_unused]] const Activation& activation) const {
    if constexpr (detail::kIsQuantized<T>) {
      const FixedPoint& fixed = filter_.quantization.fixed;
      const std::int64_t value = requantize(sum_, filter_.quantization, channel_) + fixed.output_zero_point;
      return static_cast<T>(value < fixed.low ? fixed.low : (value > fixed.high ? fixed.high : value));
    } else {
      return T(activate(sum_, activation));
    }
  }

 private:
  const detail::Filter<T>& filter_;
  Index channel_;
  detail::Sum<T> sum_ = 0;
};

/// Writes output(n, c, i, j) to each element of y that belongs to the part.
template <class T, class Function>
Status fill(const detail::Problem<T>& problem, Part part, Function output) {
  DWCONV_TRY(detail::check_part(part));
  const detail::Box box = detail::box_of(part, problem.y.shape(), problem.layout, 1);
  for (Index n = box.n.begin; n < box.n.end; ++n) {
    for (Index c = box.c.begin; c < box.c.end; ++c) {
      for (Index i = box.h.begin; i < box.h.end; ++i) {
        for (Index j = box.w.begin; j < box.w.end; ++j)
          detail::write(problem.y.at(n, c, i, j), output(n, c, i, j));
      }
    }
  }
  return {};
}

/// Calls function(u, v, row, col) for each tap of output (i, j) that is not over padding, row by row.
template <class T, class Function>
void for_each_tap(const detail::Problem<T>& problem, const Params& params, Index i, Index j,
                  Function function) {
  for (Index u = 0; u < problem.rows.kernel; ++u) {
    for (Index v = 0; v < problem.cols.kernel; ++v) {
      const Index row = i * params.stride.h + u * params.dilation.h - problem.rows.pad;
      const Index col = j * params.stride.w + v * params.dilation.w - problem.cols.pad;
      if (row >= 0 && row < problem.x.shape().h && col >= 0 && col < problem.x.shape().w)
        function(u, v, row, col);
    }
  }
}

}  // namespace DWCONV_TARGET
}  // namespace dwconv::reference
