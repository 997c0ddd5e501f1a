// core: the plain struct that every form of depthwise convolution reduces its arguments to.
#pragma once

#include "dwconv/core/arithmetic.hpp"
#include "dwconv/core/checks.hpp"
#include "dwconv/core/config.hpp"
#include "dwconv/core/geometry.hpp"
#include "dwconv/core/params.hpp"
#include "dwconv/core/status.hpp"
#include "dwconv/core/view.hpp"

namespace dwconv {
namespace detail {

/// A checked convolution, or a box of one: y is then the box, and rows and cols count from its corner.
template <class T>
struct Problem {
  DWCONV_INLINE Problem() = default;

  TensorView<const T> x;
  TensorView<T> y;
  Axis rows{}, cols{};
  Range channels{};  ///< the output channels to compute; x and y keep all of theirs
  Index multiplier = 1;
  Layout layout = Layout::nchw;
  Activation activation = Activation::none();
};

/// The weights and bias of a Problem: packed beforehand, or else as the caller gave them.
template <class T>
struct Filter {
  const float* packed;
  TensorView<const T> weight;  ///< as filter_view() gives it
  const T* bias;               ///< null for none
};

template <class T>
struct DepthwiseKernel {
  const char* name;
  bool (*accepts)(const Problem<T>&);  ///< it gives the right result
  bool (*suits)(const Problem<T>&);    ///< and, if so, is likely to beat those after it in the list
  void (*run)(const Problem<T>&, const Filter<T>&);
};

/// The kernels of one instruction set. Weights are run by the same backend that packed them.
template <class T>
struct DepthwiseBackend {
  Index lanes;
  void (*pack)(const Filter<T>&, float* packed);
  const DepthwiseKernel<T>* kernels;  ///< the last one takes every problem
  Index kernel_count;
};

/// As a template argument: a size that is known only at run time.
constexpr int kAny = 0;

inline namespace DWCONV_TARGET {

/// Brings both weight layouts to one shape: {1, output channels, kernel height, kernel width}.
DWCONV_INLINE Shape filter_shape(const Shape& weight) { return {1, weight.n * weight.c, weight.h, weight.w}; }

template <class T>
DWCONV_INLINE TensorView<T> filter_view(const TensorView<T>& weight) {
  const Strides& step = weight.strides();
  return {weight.data(),
          filter_shape(weight.shape()),
          {0, weight.shape().n > 1 ? step.n : step.c, step.h, step.w}};
}

inline Status check_depthwise_weight(const Shape& weight) {
  DWCONV_TRY(check_shape("weight", weight));
  if (weight.n == 1 || (weight.n > 1 && weight.c == 1)) return {};
  return {StatusCode::shape_mismatch, "weight",
          "needs its channels on n or on c, and 1 on the other, not n={} c={}", weight.n, weight.c};
}

/// The arguments that a prepared convolution is given once.
template <class T, class Bias>
Status check_filter(const TensorView<const T>& weight, Span<const Bias> bias, const Params& params) {
  DWCONV_TRY(check_depthwise_weight(weight.shape()));
  DWCONV_TRY(check_view("weight", weight));
  DWCONV_TRY(check_bias("bias", bias, filter_shape(weight.shape()).c));
  return check_params(params);
}

DWCONV_INLINE Status find_output(const Shape& x, const Shape& filter, const Params& params,
                                 Geometry& geometry, Shape& y) {
  if (filter.c != x.c && filter.c % x.c != 0) {
    return {StatusCode::shape_mismatch, "weight",
            "has {} channels, which is not a multiple of the {} channels of x", filter.c, x.c};
  }
  DWCONV_TRY(find_geometry(x, {filter.h, filter.w}, params, geometry));
  y = {x.n, filter.c, geometry.rows.out, geometry.cols.out};
  return {};
}

/// The stride of an axis of extent 1 may be anything. Zero keeps it out of all arithmetic.
template <class T>
DWCONV_INLINE TensorView<T> without_unused_strides(const TensorView<T>& view) {
  const auto [n, c, h, w] = view.shape();
  const Strides& step = view.strides();
  return {view.data(),
          view.shape(),
          {n > 1 ? step.n : 0, c > 1 ? step.c : 1, h > 1 ? step.h : 0, w > 1 ? step.w : 1}};
}

/// The arguments of each run, for a filter and params that have passed their checks.
template <class T>
Status make_problem(const TensorView<const T>& x, const TensorView<T>& y, const Shape& filter,
                    const Params& params, Problem<T>& problem) {
  Geometry geometry{};
  Shape expected{};
  DWCONV_TRY(check_view("x", x));
  DWCONV_TRY(find_output(x.shape(), filter, params, geometry, expected));
  DWCONV_TRY(check_output(y, expected));
  DWCONV_TRY(check_padded_reach(geometry, x.strides()));
  DWCONV_TRY(find_layout(x, y, problem.layout));
  DWCONV_TRY(check_disjoint(y, x, "the output overlaps x"));
  problem.x = without_unused_strides(x);
  problem.y = without_unused_strides(y);
  problem.rows = geometry.rows;
  problem.cols = geometry.cols;
  problem.channels = {0, filter.c};
  problem.multiplier = filter.c == x.shape().c ? 1 : filter.c / x.shape().c;
  problem.activation = params.activation;
  return {};
}

/// All the checks of a call that is given everything at once.
template <class T, class Bias>
Status make_problem(const TensorView<const T>& x, const TensorView<const T>& weight, Span<const Bias> bias,
                    const TensorView<T>& y, const Params& params, Problem<T>& problem) {
  DWCONV_TRY(check_shape("x", x.shape()));
  DWCONV_TRY(check_filter(weight, bias, params));
  DWCONV_TRY(make_problem(x, y, filter_shape(weight.shape()), params, problem));
  DWCONV_TRY(check_disjoint(y, weight, "the output overlaps weight"));
  return check_disjoint(y, bias, "the output overlaps bias");
}

}  // namespace DWCONV_TARGET
}  // namespace detail

inline namespace DWCONV_TARGET {

/// The shape of y for a depthwise convolution, with weights in either layout.
inline Result<Shape> output_shape(const Shape& x, const Shape& weight, const Params& params) {
  detail::Geometry geometry{};
  Shape y{};
  DWCONV_TRY(detail::check_shape("x", x));
  DWCONV_TRY(detail::check_depthwise_weight(weight));
  DWCONV_TRY(detail::check_params(params));
  DWCONV_TRY(detail::find_output(x, detail::filter_shape(weight), params, geometry, y));
  DWCONV_TRY(detail::check_shape("y", y));
  return y;
}

}  // namespace DWCONV_TARGET
}  // namespace dwconv
