// reference: depthwise convolution as plain loops. Every kernel must give exactly these results.
// It needs neither xsimd nor Eigen.
#pragma once

#include <cmath>

#include "dwconv/core/depthwise_problem.hpp"
#include "dwconv/core/dtypes.hpp"
#include "dwconv/core/params.hpp"
#include "dwconv/core/split.hpp"
#include "dwconv/core/status.hpp"
#include "dwconv/core/view.hpp"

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

/// Takes the same arguments, and refuses the same ones, as dwconv::depthwise_conv_2d.
template <class Element, class T = detail::Storage<Element>>
Status depthwise_conv_2d(TensorView<const detail::NoDeduce<T>> x,
                         TensorView<const detail::NoDeduce<T>> weight, Span<const detail::NoDeduce<T>> bias,
                         TensorView<Element> y, const Params& params = {}, Part part = {}) {
  detail::Problem<T> problem;
  DWCONV_TRY(detail::check_part(part));
  DWCONV_TRY(detail::make_problem(x, weight, bias, TensorView<T>(y), params, problem));
  const TensorView<const T> filter = detail::filter_view(weight);

  const auto output = [&](Index n, Index c, Index i, Index j) {
    float sum = bias.empty() ? 0.0F : static_cast<float>(detail::read(bias.data() + c));
    const Index input_channel = c / problem.multiplier;
    for (Index u = 0; u < filter.shape().h; ++u) {
      for (Index v = 0; v < filter.shape().w; ++v) {
        const Index row = i * params.stride.h + u * params.dilation.h - problem.rows.pad;
        const Index col = j * params.stride.w + v * params.dilation.w - problem.cols.pad;
        if (row < 0 || row >= x.shape().h || col < 0 || col >= x.shape().w) continue;
        sum = std::fmaf(detail::read(x.at(n, input_channel, row, col)), detail::read(filter.at(0, c, u, v)),
                        sum);
      }
    }
    return T(activate(sum, params.activation));
  };

  const detail::Box box = detail::box_of(part, y.shape(), problem.layout, 1);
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

}  // namespace DWCONV_TARGET
}  // namespace dwconv::reference
