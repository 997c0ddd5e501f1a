// reference: depthwise convolution as plain loops. Every kernel must give exactly these results.
// It needs neither xsimd nor Eigen.
#pragma once

#include "dwconv/core/filter.hpp"
#include "dwconv/reference/output.hpp"

namespace dwconv::reference {
inline namespace DWCONV_TARGET {

/// Takes the same arguments, and refuses the same ones, as dwconv::depthwise_conv_2d.
template <class Element, class T = detail::Storage<Element>>
Status depthwise_conv_2d(const detail::Input<Element>& x, const detail::Input<Element>& weight,
                         detail::Bias<Element> bias, const TensorView<Element>& y, const Params& params,
                         const detail::QuantizationOf<T>& quantization, Part part = {}) {
  detail::Problem<T> problem;
  detail::Filter<T> filter;
  DWCONV_TRY(
      detail::make_depthwise_call<T>(x, weight, bias, y, params, quantization, nullptr, problem, filter));
  return fill(problem, part, [&](Index n, Index c, Index i, Index j) {
    Output<T> output(filter, c);
    const Index input = c / problem.multiplier;
    for_each_tap(problem, params, i, j, [&](Index u, Index v, Index row, Index col) {
      output.add(x.at(n, input, row, col), filter.weight.at(0, c, u, v));
    });
    return output.result(params.activation);
  });
}

template <class Element>
Status depthwise_conv_2d(const detail::Input<Element>& x, const detail::Input<Element>& weight,
                         detail::Bias<Element> bias, const TensorView<Element>& y, const Params& params = {},
                         Part part = {}) {
  return reference::depthwise_conv_2d(x, weight, bias, y, params, detail::unquantized<Element>(), part);
}

}  // namespace DWCONV_TARGET
}  // namespace dwconv::reference
