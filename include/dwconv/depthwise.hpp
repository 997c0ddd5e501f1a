// The depthwise operator. Each form checks its arguments, reduces them to a Problem and hands that to a
// backend.
//
// The last argument, `work`, is a Part, to compute one share of y, or an executor, to compute all of it on
// the caller's threads: any callable parallel_for(count, fn) that returns once fn(0) ... fn(count - 1) have
// run.
#pragma once

#include <cstddef>
#include <utility>

#include "dwconv/backend.hpp"
#include "dwconv/core/depthwise_problem.hpp"
#include "dwconv/core/distribute.hpp"
#include "dwconv/core/dtypes.hpp"
#include "dwconv/core/params.hpp"
#include "dwconv/core/status.hpp"
#include "dwconv/core/tensor.hpp"
#include "dwconv/core/view.hpp"

namespace dwconv {
namespace detail {

/// Arguments whose element type follows from another's, so that views of non-const data and {} convert.
template <class Element>
using Input = TensorView<const Storage<std::remove_const_t<Element>>>;
template <class Element>
using Bias = Span<const Storage<std::remove_const_t<Element>>>;

inline namespace DWCONV_TARGET {

template <class T, class Work>
DWCONV_INLINE Status run_depthwise(const DepthwiseBackend<T>& backend, const Problem<T>& problem,
                                   const Filter<T>& filter, Work& work) {
  constexpr Index kCostOfMoving = 6;  // an output's loads and stores, in multiply-adds
  const auto [n, c, h, w] = problem.y.shape();
  const Index cost =
      capped_product(n * c * h * w, problem.rows.kernel * problem.cols.kernel + kCostOfMoving) /
      backend.lanes;
  return distribute(problem, backend.lanes, cost, work, [&](const Problem<T>& box) {
    const DepthwiseKernel<T>* kernel = backend.kernels;
    while (!kernel->accepts(box) || !kernel->suits(box)) ++kernel;
    kernel->run(box, filter);
  });
}

template <class T>
DWCONV_INLINE Filter<T> unpacked_filter(const TensorView<const T>& weight, Span<const T> bias) {
  return {nullptr, without_unused_strides(filter_view(weight)), bias.empty() ? nullptr : bias.data()};
}

}  // namespace DWCONV_TARGET
}  // namespace detail

inline namespace DWCONV_TARGET {

/// One call into the caller's buffer, with no set-up and no heap.
/// As depthwise_conv_2d<Kh, Kw> it compiles only the kernels for that size, and refuses other sizes.
template <int Kh = detail::kAny, int Kw = Kh, class Element, class Work = Part>
Status depthwise_conv_2d(const detail::Input<Element>& x, const detail::Input<Element>& weight,
                         detail::Bias<Element> bias, const TensorView<Element>& y, const Params& params = {},
                         Work&& work = {}) {
  static_assert(Kh >= 0 && Kw >= 0, "a kernel size must be positive");
  static_assert(!std::is_const_v<Element>, "y must be a view of writable elements");
  using T = detail::Storage<Element>;
  detail::Problem<T> problem;
  DWCONV_TRY(detail::make_problem(x, weight, bias, TensorView<T>(y), params, problem));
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
  return detail::run_depthwise(detail::depthwise_backend<T, Kw>(), problem,
                               detail::unpacked_filter(weight, bias), work);
}

/// The specified form: symmetric padding, `groups` equal to the channels of x. It allocates y, in x's layout.
template <class Element, class Executor = detail::CallingThread>
Result<Tensor<std::remove_const_t<Element>>> depthwise_conv_2d(const TensorView<Element>& x,
                                                               const detail::Input<Element>& weight,
                                                               detail::Bias<Element> bias, Size2d kernel_size,
                                                               Size2d stride, Size2d padding, Size2d dilation,
                                                               Index groups, Executor&& executor = {}) {
  static_assert(!std::is_same_v<std::decay_t<Executor>, Part>, "this form computes all of y");
  using Output = std::remove_const_t<Element>;
  Params params;
  params.stride = stride;
  params.dilation = dilation;
  params.padding = Padding::symmetric(padding.h, padding.w);
  DWCONV_TRY(detail::check_view("x", x));
  DWCONV_TRY(detail::check_filter(weight, bias, params));
  if (groups != x.shape().c) {
    return Status(StatusCode::shape_mismatch, "groups", "is {}, but x has {} channels", groups, x.shape().c);
  }
  if (kernel_size.h != weight.shape().h || kernel_size.w != weight.shape().w) {
    return Status(StatusCode::shape_mismatch, "kernel_size", "is {}x{}, but the weight's is {}x{}",
                  kernel_size.h, kernel_size.w, weight.shape().h, weight.shape().w);
  }
  const Result<Shape> shape = output_shape(x.shape(), weight.shape(), params);
  DWCONV_TRY(shape.status());

  const Index bytes = shape->n * shape->c * shape->h * shape->w * Index{sizeof(Output)};
  detail::Allocation memory = detail::allocate(static_cast<std::size_t>(bytes));
  if (!memory)
    return Status(StatusCode::out_of_memory, "y", "cannot allocate {} bytes for the output", bytes);
  const bool channels_last =
      !detail::has_layout(x, Layout::nchw) || (x.shape().c > 1 && x.strides().c == 1 && x.strides().w != 1);
  Tensor<Output> y(std::move(memory), *shape, channels_last ? Layout::nhwc : Layout::nchw);
  DWCONV_TRY(depthwise_conv_2d(x, weight, bias, y.view(), params, executor));
  return y;
}

/// Weights packed once, for any later batch, height and width. The packed form lives only in memory: it
/// depends on the instruction set and the version, and must not be stored.
template <class Element>
class DepthwiseConv2d {
  using T = detail::Storage<Element>;

 public:
  /// Copies the weights and bias, which the caller may then free.
  static Result<DepthwiseConv2d> create(const TensorView<const T>& weight, Span<const T> bias,
                                        const Params& params, Layout layout) {
    DWCONV_TRY(detail::check_filter(weight, bias, params));
    const std::size_t bytes = storage_size(weight.shape());
    detail::Allocation memory = detail::allocate(bytes);
    if (!memory)
      return Status(StatusCode::out_of_memory, "weight", "cannot allocate {} bytes to pack it",
                    static_cast<Index>(bytes));
    DepthwiseConv2d conv(weight, bias, params, layout, memory.get());
    conv.owned_ = std::move(memory);
    return conv;
  }

  /// The bytes that the next overload needs, at any alignment. Zero for a shape that it would refuse.
  [[nodiscard]] static std::size_t storage_size(const Shape& weight) {
    if (!detail::check_depthwise_weight(weight).ok()) return 0;
    const Index channels = detail::round_up(weight.n * weight.c, detail::depthwise_backend<T>().lanes);
    const Index floats = detail::capped_product(channels, 1 + weight.h * weight.w);
    return static_cast<std::size_t>(floats) * sizeof(float) + detail::kCacheLine;
  }

  /// Packs into the caller's storage, which must outlive the object, and does not touch the heap.
  static Result<DepthwiseConv2d> create(const TensorView<const T>& weight, Span<const T> bias,
                                        const Params& params, Layout layout, Span<std::byte> storage) {
    DWCONV_TRY(detail::check_filter(weight, bias, params));
    const std::size_t bytes = storage_size(weight.shape());
    DWCONV_TRY(detail::check_buffer("storage", storage, bytes));
    const auto used = detail::as_view(Span<std::byte>(storage.data(), bytes));
    if (detail::overlap(used, weight) || (!bias.empty() && detail::overlap(used, detail::as_view(bias)))) {
      return Status(StatusCode::overlap, "storage", "overlaps the weight or the bias");
    }
    return DepthwiseConv2d(weight, bias, params, layout, storage.data());
  }

  [[nodiscard]] Result<Shape> output_shape(const Shape& x) const {
    return dwconv::output_shape(x, filter_, params_);
  }

  /// Never allocates, and may be called from many threads at once.
  template <class Work = Part>
  Status run(const TensorView<const T>& x, const TensorView<T>& y, Work&& work = {}) const {
    detail::Problem<T> problem;
    DWCONV_TRY(detail::make_problem(x, y, filter_, params_, problem));
    DWCONV_TRY(detail::check_layout("x", x, layout_));
    DWCONV_TRY(detail::check_layout("y", y, layout_));
    DWCONV_TRY(detail::check_disjoint(y, packed_, "the output overlaps the packed weights"));
    return detail::run_depthwise(*backend_, problem, {packed_.data(), {}, nullptr}, work);
  }

 private:
  friend class Result<DepthwiseConv2d>;
  DepthwiseConv2d() = default;

  DepthwiseConv2d(const TensorView<const T>& weight, Span<const T> bias, const Params& params, Layout layout,
                  void* storage)
      : backend_(&detail::depthwise_backend<T>()),
        packed_(detail::aligned_start<float>(storage),
                (storage_size(weight.shape()) - detail::kCacheLine) / sizeof(float)),
        filter_(detail::filter_shape(weight.shape())),
        params_(params),
        layout_(layout) {
    backend_->pack(detail::unpacked_filter(weight, bias), packed_.data());
  }

  const detail::DepthwiseBackend<T>* backend_ = nullptr;
  Span<float> packed_;
  Shape filter_{};
  Params params_;
  Layout layout_{};
  detail::Allocation owned_;
};

}  // namespace DWCONV_TARGET
}  // namespace dwconv
