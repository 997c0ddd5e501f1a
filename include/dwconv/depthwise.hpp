// The depthwise operator. Each form checks its arguments, reduces them to a Problem and hands that to a
// backend.
//
// The last argument of each operator, `work`, is a Part, to compute one share of y; a Band, if x and y are
// bands of taller images; or an executor, to compute all of y on the caller's threads: any callable
// parallel_for(count, fn) that returns once fn(0) ... fn(count - 1) have run.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "dwconv/backend.hpp"
#include "dwconv/prepared.hpp"

namespace dwconv {
namespace detail {
inline namespace DWCONV_TARGET {

template <class T, class Work>
DWCONV_INLINE Status run_depthwise(const DepthwiseBackend<T>& backend, Problem<T>& problem,
                                   const Filter<T>& filter, Work& work) {
  const Split split{backend.lanes,
                    cost_of(problem, problem.rows.kernel * problem.cols.kernel, backend.lanes)};
  return distribute(problem, split, work,
                    [&](const Problem<T>& box, Index /*slot*/) { backend.run(box, filter); });
}

}  // namespace DWCONV_TARGET
}  // namespace detail

inline namespace DWCONV_TARGET {

/// One call into the caller's buffer, with no set-up and no heap.
/// As depthwise_conv_2d<Kh, Kw> it compiles only the kernels for that size, and refuses other sizes.
template <int Kh = detail::kAny, int Kw = Kh, class Element, class Work = Part,
          class = std::enable_if_t<!std::is_convertible_v<Work, Quantization>>>
Status depthwise_conv_2d(const detail::Input<Element>& x, const detail::Input<Element>& weight,
                         detail::Bias<Element> bias, const TensorView<Element>& y, const Params& params = {},
                         Work&& work = {}) {
  static_assert(Kh >= 0 && Kw >= 0, "a kernel size must be positive");
  static_assert(!std::is_const_v<Element>, "y must be a view of writable elements");
  using T = detail::Storage<Element>;
  detail::Problem<T> problem;
  detail::Filter<T> filter;
  DWCONV_TRY(detail::make_depthwise_call<T>(x, weight, bias, y, params, detail::unquantized<T>(),
                                            detail::band_of(work), problem, filter));
  const Shape& size = weight.shape();
  if ((Kh != detail::kAny && size.h != Kh) || (Kw != detail::kAny && size.w != Kw)) {
    return {StatusCode::shape_mismatch,
            "weight",
            "the kernel is {}x{}, but the call is compiled for {}x{}",
            size.h,
            size.w,
            Kh,
            Kw};
  }
  return detail::run_depthwise(detail::depthwise_backend<T, Kw>(), problem, filter, work);
}

/// The same in int8.
template <class T, class Work = Part, class = std::enable_if_t<detail::kIsQuantized<T>>>
Status depthwise_conv_2d(const detail::Input<T>& x, const detail::Input<T>& weight, detail::Bias<T> bias,
                         const TensorView<T>& y, const Params& params, const Quantization& quantization,
                         Work&& work = {}) {
  detail::Problem<T> problem;
  detail::Filter<T> filter;
  DWCONV_TRY(detail::make_depthwise_call<T>(x, weight, bias, y, params, quantization, detail::band_of(work),
                                            problem, filter));
  return detail::run_depthwise(detail::depthwise_backend<T>(), problem, filter, work);
}

/// The specified form: symmetric padding, `groups` equal to the channels of x. It allocates y, in x's layout.
template <class Element, class Executor = detail::CallingThread>
Result<Tensor<std::remove_const_t<Element>>> depthwise_conv_2d(const TensorView<Element>& x,
                                                               const detail::Input<Element>& weight,
                                                               detail::Bias<Element> bias, Size2d kernel_size,
                                                               Size2d stride, Size2d padding, Size2d dilation,
                                                               Index groups, Executor&& executor = {}) {
  static_assert(
      !std::is_same_v<std::decay_t<Executor>, Part> && !std::is_same_v<std::decay_t<Executor>, Band>,
      "this form computes all of y");
  using Output = std::remove_const_t<Element>;
  using T = detail::Storage<Output>;
  Params params;
  params.stride = stride;
  params.dilation = dilation;
  params.padding = Padding::symmetric(padding.h, padding.w);
  DWCONV_TRY(detail::check_view("x", x));
  detail::Filter<T> filter;
  DWCONV_TRY(detail::make_depthwise_filter(weight, bias, params, detail::unquantized<T>(), filter));
  if (groups != x.shape().c) {
    return Status(StatusCode::shape_mismatch, "groups", "is {}, but x has {} channels", groups, x.shape().c);
  }
  if (kernel_size.h != weight.shape().h || kernel_size.w != weight.shape().w) {
    return Status(StatusCode::shape_mismatch, "kernel_size", "is {}x{}, but the weight's is {}x{}",
                  kernel_size.h, kernel_size.w, weight.shape().h, weight.shape().w);
  }
  const detail::Signature signature = detail::depthwise_signature(weight.shape(), params);
  const Result<Shape> shape = detail::output_shape(x.shape(), signature);
  DWCONV_TRY(shape.status());

  const bool channels_last =
      !detail::has_layout(x, Layout::nchw) || (x.shape().c > 1 && x.strides().c == 1 && x.strides().w != 1);
  Result<Tensor<Output>> y = detail::make_tensor<Output>(*shape, channels_last ? Layout::nhwc : Layout::nchw);
  DWCONV_TRY(y.status());
  detail::Problem<T> problem;
  DWCONV_TRY(detail::make_problem<T>(x, y->view(), signature, nullptr, problem));
  DWCONV_TRY(detail::run_depthwise(detail::depthwise_backend<T>(), problem, filter, executor));
  return y;
}

/// Weights packed once, for any later batch, height and width.
template <class Element>
class DepthwiseConv2d : public detail::Prepared<detail::Storage<Element>> {
  using T = detail::Storage<Element>;
  using Base = detail::Prepared<T>;

 public:
  /// Copies the weights and bias, which the caller may then free.
  static Result<DepthwiseConv2d> create(const TensorView<const T>& weight, detail::Bias<T> bias,
                                        const Params& params, Layout layout,
                                        const WeightStorage& storage = {}) {
    return Base::template create<DepthwiseConv2d>(weight, bias, params, layout, detail::unquantized<T>(),
                                                  storage);
  }

  static Result<DepthwiseConv2d> create(const TensorView<const T>& weight, detail::Bias<T> bias,
                                        const Params& params, Layout layout, const Quantization& quantization,
                                        const WeightStorage& storage = {}) {
    return Base::template create<DepthwiseConv2d>(weight, bias, params, layout, quantization, storage);
  }

  /// The bytes that create() needs of the caller's storage. Zero for a shape that it would refuse.
  [[nodiscard]] static std::size_t storage_size(const Shape& weight) {
    if (!detail::check_depthwise_weight(weight).ok()) return 0;
    return detail::bytes_for_sums(
        {detail::depthwise_backend<T>().packer.size(detail::filter_shape(weight), 1)});
  }

  /// Never allocates, and may be called from many threads at once.
  template <class Work = Part>
  DWCONV_INLINE Status run(const TensorView<const T>& x, const TensorView<T>& y, Work&& work = {}) const {
    detail::Problem<T> problem;
    DWCONV_TRY(this->check_run(x, y, detail::band_of(work), problem));
    return detail::run_depthwise(*backend_, problem, this->filters_[0], work);
  }

 private:
  friend Base;
  friend class Result<DepthwiseConv2d>;
  DepthwiseConv2d() = default;

  DWCONV_SETUP Status prepare(const TensorView<const T>& weight, detail::Bias<T> bias, const Params& params,
                              Layout layout, const detail::QuantizationOf<T>& quantization,
                              const WeightStorage& storage) {
    DWCONV_TRY(detail::make_depthwise_filter(weight, bias, params, quantization, this->filters_[0]));
    this->signature_ = detail::depthwise_signature(weight.shape(), params);
    this->layout_ = layout;
    return this->keep({&backend_->packer}, storage);
  }

  const detail::DepthwiseBackend<T>* backend_ = &detail::depthwise_backend<T>();
};

}  // namespace DWCONV_TARGET
}  // namespace dwconv
