// core: the weights and bias of a convolution, and their checks.
#pragma once

#include <cstdint>
#include <type_traits>

#include "dwconv/core/checks.hpp"
#include "dwconv/core/config.hpp"
#include "dwconv/core/problem.hpp"
#include "dwconv/core/quantization.hpp"
#include "dwconv/core/status.hpp"
#include "dwconv/core/view.hpp"

namespace dwconv {
namespace detail {

template <class T>
using Sum = std::conditional_t<kIsQuantized<T>, std::int32_t, float>;
template <class T>
using BiasOf = std::conditional_t<kIsQuantized<T>, std::int32_t, T>;

struct NoQuantization {};
template <class T>
using QuantizationOf = std::conditional_t<kIsQuantized<T>, Quantization, NoQuantization>;

/// Arguments whose element type follows from another's, so that views of non-const data and {} convert.
template <class Element>
using Input = TensorView<const Storage<std::remove_const_t<Element>>>;
template <class Element>
using Bias = Span<const BiasOf<Storage<std::remove_const_t<Element>>>>;

template <class T>
DWCONV_INLINE NoQuantization unquantized() {
  static_assert(!kIsQuantized<T>, "int8 needs a Quantization");
  return {};
}

/// Packed beforehand, in which case only the shape of `weight` is kept, or else as the caller gave them.
template <class T>
struct Filter {
  DWCONV_INLINE Filter() = default;

  DWCONV_INLINE void refer_to(const Sum<T>* storage) {
    packed = storage;
    weight = {nullptr, weight.shape(), {}};
    bias = nullptr;
  }

  const Sum<T>* packed = nullptr;
  TensorView<const T> weight;  ///< depthwise: {1, outputs, kh, kw}; dense: {outputs, inputs / groups, kh, kw}
  const BiasOf<T>* bias = nullptr;  ///< null for none
  Index groups = 1;                 ///< of a dense convolution
  QuantizationOf<T> quantization;   ///< with the activation in its clamp
};

/// The names of a stage's arguments, for messages.
struct FilterNames {
  const char *weight = "weight", *bias = "bias";
};

inline namespace DWCONV_TARGET {

/// Brings both layouts of depthwise weights to one shape.
DWCONV_INLINE Shape filter_shape(const Shape& weight) { return {1, weight.n * weight.c, weight.h, weight.w}; }

template <class T>
DWCONV_INLINE TensorView<T> filter_view(const TensorView<T>& weight) {
  const Strides& step = weight.strides();
  return {weight.data(),
          filter_shape(weight.shape()),
          {0, weight.shape().n > 1 ? step.n : step.c, step.h, step.w}};
}

DWCONV_SETUP Status check_depthwise_weight(const Shape& weight, const char* name = "weight") {
  DWCONV_TRY(check_shape(name, weight));
  if (weight.n == 1 || (weight.n > 1 && weight.c == 1)) return {};
  return {StatusCode::shape_mismatch, name,
          "needs its channels on n or on c, and 1 on the other, not n={} c={}", weight.n, weight.c};
}

inline Status check_dense_weight(const Shape& weight, Index groups, const char* name = "weight") {
  DWCONV_TRY(check_shape(name, weight));
  if (weight.n == 0) return {StatusCode::invalid_argument, name, "has no output channels"};
  if (groups >= 1 && weight.n % groups == 0) return {};
  return {groups < 1 ? StatusCode::invalid_argument : StatusCode::shape_mismatch, "groups",
          "is {}, but must be a positive divisor of the {} output channels", groups, weight.n};
}

/// What int8 asks of a dense convolution.
inline Status check_pointwise(const Shape& weight, Index groups, const Padding& pad) {
  if (weight.h != 1 || weight.w != 1 || groups != 1) {
    return {StatusCode::invalid_argument,
            "weight",
            "int8 needs depthwise, or 1x1 in one group, not {}x{} in {}",
            weight.h,
            weight.w,
            groups};
  }
  if (max(max(pad.top, pad.left), max(pad.bottom, pad.right)) == 0) return {};
  return {StatusCode::invalid_argument, "padding", "a 1x1 convolution in int8 takes none"};
}

DWCONV_INLINE Signature depthwise_signature(const Shape& weight, const Params& params) {
  return {0, weight.n * weight.c, weight.n * weight.c, {weight.h, weight.w}, params};
}

DWCONV_INLINE Signature dense_signature(const Shape& weight, Index groups, const Params& params) {
  return {weight.c * groups, weight.c == 1 ? weight.n : 0, weight.n, {weight.h, weight.w}, params};
}

/// For a weight whose shape has passed its check.
template <class T>
DWCONV_SETUP Status make_filter(const TensorView<const T>& weight, Span<const BiasOf<T>> bias, Index outputs,
                                const Params& params, const QuantizationOf<T>& quantization,
                                FilterNames names, Filter<T>& filter) {
  DWCONV_TRY(check_view(names.weight, weight));
  DWCONV_TRY(check_bias(names.bias, bias, outputs));
  DWCONV_TRY(check_params(params));
  filter.weight = without_unused_strides(weight);
  filter.bias = bias.empty() ? nullptr : bias.data();
  if constexpr (kIsQuantized<T>) {
    DWCONV_TRY(check_quantization(quantization, params.activation, outputs));
    filter.quantization = quantization;
    apply_clamp(filter.quantization, params.activation);
  }
  return {};
}

template <class T>
Status make_depthwise_filter(const TensorView<const T>& weight, Span<const BiasOf<T>> bias,
                             const Params& params, const QuantizationOf<T>& quantization, Filter<T>& filter,
                             FilterNames names = {}) {
  DWCONV_TRY(check_depthwise_weight(weight.shape(), names.weight));
  DWCONV_TRY(
      make_filter(weight, bias, weight.shape().n * weight.shape().c, params, quantization, names, filter));
  filter.weight = without_unused_strides(filter_view(weight));
  return {};
}

template <class T>
Status make_dense_filter(const TensorView<const T>& weight, Span<const BiasOf<T>> bias, const Params& params,
                         Index groups, const QuantizationOf<T>& quantization, Filter<T>& filter,
                         FilterNames names = {}) {
  DWCONV_TRY(check_dense_weight(weight.shape(), groups, names.weight));
  filter.groups = groups;
  return make_filter(weight, bias, weight.shape().n, params, quantization, names, filter);
}

/// Which of a filter's arrays the view shares memory with, as the text of a refusal. Null for none.
template <class T>
DWCONV_SETUP const char* overlap_with(const AnyView& view, const Filter<T>& filter, Index outputs) {
  const auto meets = [&view](auto span) { return !span.empty() && overlap(view, as_view(span)); };
  if (view.shape.n == 0 || filter.packed != nullptr) return nullptr;
  if (overlap(view, filter.weight)) return "overlaps weight";
  if (meets(Span(filter.bias, static_cast<std::size_t>(filter.bias != nullptr ? outputs : 0)))) {
    return "overlaps bias";
  }
  if constexpr (kIsQuantized<T>) {
    const Quantization& quantization = filter.quantization;
    if (meets(quantization.weight_scales) || meets(quantization.fixed.multipliers) ||
        meets(quantization.fixed.shifts)) {
      return "overlaps the scales, multipliers or shifts";
    }
  }
  return nullptr;
}

/// The tensors of a call whose filter is read where it lies.
template <class T>
DWCONV_INLINE Status make_call(const TensorView<const T>& x, const TensorView<T>& y,
                               const Signature& signature, const Filter<T>& filter, const Band* band,
                               Problem<T>& problem) {
  DWCONV_TRY(make_problem(x, y, signature, band, problem));
  const char* const clash = overlap_with(y, filter, signature.outputs);
  return clash == nullptr ? Status() : Status(StatusCode::overlap, "y", clash);
}

/// All the checks of a depthwise call that is given everything at once.
template <class T>
DWCONV_SETUP Status make_depthwise_call(const TensorView<const T>& x, const TensorView<const T>& weight,
                                        Span<const BiasOf<T>> bias, const TensorView<T>& y,
                                        const Params& params, const QuantizationOf<T>& quantization,
                                        const Band* band, Problem<T>& problem, Filter<T>& filter) {
  DWCONV_TRY(check_shape("x", x.shape()));
  DWCONV_TRY(make_depthwise_filter(weight, bias, params, quantization, filter));
  return make_call(x, y, depthwise_signature(weight.shape(), params), filter, band, problem);
}

}  // namespace DWCONV_TARGET
}  // namespace detail
}  // namespace dwconv
