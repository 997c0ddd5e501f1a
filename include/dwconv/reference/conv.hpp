// reference: dense and grouped convolution as plain loops. Conv2d must give exactly these results, and
// SeparableConv2d those of depthwise_conv_2d followed by this.
#pragma once

#include "dwconv/core/filter.hpp"
#include "dwconv/reference/output.hpp"

namespace dwconv::reference {
inline namespace DWCONV_TARGET {

template <class Element, class T = detail::Storage<Element>>
Status conv_2d(const detail::Input<Element>& x, const detail::Input<Element>& weight,
               detail::Bias<Element> bias, const TensorView<Element>& y, const Params& params, Index groups,
               const detail::QuantizationOf<T>& quantization, Part part = {}) {
  detail::Problem<T> problem;
  detail::Filter<T> filter;
  DWCONV_TRY(detail::make_dense_filter(weight, bias, params, groups, quantization, filter));
  DWCONV_TRY(detail::make_call<T>(x, y, detail::dense_signature(weight.shape(), groups, params), filter,
                                  nullptr, problem));
  const Index inputs = weight.shape().c;
  return fill(problem, part, [&](Index n, Index m, Index i, Index j) {
    Output<T> output(filter, m);
    const Index group = m / (weight.shape().n / groups);
    for_each_tap(problem, params, i, j, [&](Index u, Index v, Index row, Index col) {
      for (Index c = 0; c < inputs; ++c)
        output.add(x.at(n, group * inputs + c, row, col), weight.at(m, c, u, v));
    });
    return output.result(params.activation);
  });
}

template <class Element>
Status conv_2d(const detail::Input<Element>& x, const detail::Input<Element>& weight,
               detail::Bias<Element> bias, const TensorView<Element>& y, const Params& params = {},
               Index groups = 1, Part part = {}) {
  return reference::conv_2d(x, weight, bias, y, params, groups, detail::unquantized<Element>(), part);
}

}  // namespace DWCONV_TARGET
}  // namespace dwconv::reference
