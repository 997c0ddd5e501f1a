// Registers torch.ops.dwconv.depthwise_conv_2d. Its shape function is in dwconv_torch.py.
#include <ATen/Parallel.h>
#include <ATen/core/Tensor.h>
#include <ATen/ops/empty.h>
#include <torch/csrc/autograd/autograd_not_implemented_fallback.h>
#include <torch/library.h>

#include <cstddef>
#include <cstdint>
#include <dwconv/depthwise.hpp>

namespace {

using dwconv::Index;

struct TorchThreads {
  [[nodiscard]] static int concurrency() { return at::in_parallel_region() ? 1 : at::get_num_threads(); }

  template <class Function>
  void operator()(Index count, const Function& function) const {
    at::parallel_for(0, count, 1, [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t index = begin; index < end; ++index) function(index);
    });
  }
};

void require(const dwconv::Status& status) { TORCH_CHECK_VALUE(status.ok(), status.message()); }

dwconv::Size2d pair_of(const char* name, at::IntArrayRef values) {
  TORCH_CHECK_VALUE(values.size() == 1 || values.size() == 2, name, ": needs one or two values, not ",
                    values);
  return {values.front(), values.back()};
}

/// Weights may be [C, Kh, Kw], or [C, 1, Kh, Kw] as torch.nn.Conv2d keeps them.
dwconv::Shape axes_of(at::IntArrayRef values) {
  return {values[0], values.size() == 4 ? values[1] : 1, values[values.size() - 2], values.back()};
}

template <class T>
dwconv::TensorView<const T> view_of(const at::Tensor& tensor) {
  return {static_cast<const T*>(tensor.const_data_ptr()), axes_of(tensor.sizes()), axes_of(tensor.strides())};
}

template <class T>
void convolve(const at::Tensor& x, const at::Tensor& weight, const at::Tensor& bias, const at::Tensor& y,
              const dwconv::Params& params) {
  const dwconv::Span<const T> bias_view(static_cast<const T*>(bias.const_data_ptr()),
                                        static_cast<std::size_t>(bias.numel()));
  const dwconv::TensorView<T> y_view(static_cast<T*>(y.mutable_data_ptr()), axes_of(y.sizes()),
                                     axes_of(y.strides()));
  require(dwconv::depthwise_conv_2d(view_of<T>(x), view_of<T>(weight), bias_view, y_view, params,
                                    TorchThreads{}));
}

at::Tensor depthwise_conv_2d(const at::Tensor& x, const at::Tensor& weight, const at::Tensor& bias,
                             at::IntArrayRef kernel_size, at::IntArrayRef stride, at::IntArrayRef padding,
                             at::IntArrayRef dilation, std::int64_t groups) {
  const at::ScalarType type = x.scalar_type();
  TORCH_CHECK_TYPE(type == at::kFloat || type == at::kHalf || type == at::kBFloat16,
                   "x: must be float32, float16 or bfloat16, not ", type);
  TORCH_CHECK_TYPE(weight.scalar_type() == type, "weight: is ", weight.scalar_type(), ", but x is ", type);
  TORCH_CHECK_TYPE(bias.scalar_type() == type, "bias: is ", bias.scalar_type(), ", but x is ", type);
  TORCH_CHECK_VALUE(x.dim() == 4, "x: must be [N, C, H, W], not ", x.sizes());
  TORCH_CHECK_VALUE(weight.dim() == 3 || (weight.dim() == 4 && weight.size(1) == 1),
                    "weight: must be [C, Kh, Kw] or [C, 1, Kh, Kw], not ", weight.sizes());
  TORCH_CHECK_VALUE(bias.dim() == 1, "bias: must be [C], or empty for none, not ", bias.sizes());
  TORCH_CHECK_VALUE(groups == x.size(1), "groups: is ", groups, ", but x has ", x.size(1), " channels");
  const dwconv::Shape filter = axes_of(weight.sizes());
  const dwconv::Size2d kernel = pair_of("kernelSize", kernel_size);
  TORCH_CHECK_VALUE(kernel.h == filter.h && kernel.w == filter.w, "kernelSize: is ", kernel_size,
                    ", but the weight is ", weight.sizes());

  dwconv::Params params;
  params.stride = pair_of("stride", stride);
  params.dilation = pair_of("dilation", dilation);
  const dwconv::Size2d pad = pair_of("padding", padding);
  params.padding = dwconv::Padding::symmetric(pad.h, pad.w);
  const auto shape = dwconv::output_shape(axes_of(x.sizes()), filter, params);
  require(shape.status());

  // The shape function must choose the layout by the same rule.
  const bool channels_last = x.size(1) > 1 && x.stride(1) == 1 && x.stride(3) != 1;
  const at::Tensor input = channels_last || x.stride(3) == 1 ? x : x.contiguous();
  at::Tensor y = at::empty({shape->n, shape->c, shape->h, shape->w}, x.options(),
                           channels_last ? at::MemoryFormat::ChannelsLast : at::MemoryFormat::Contiguous);
  const auto run = type == at::kFloat  ? convolve<float>
                   : type == at::kHalf ? convolve<dwconv::half>
                                       : convolve<dwconv::bfloat16>;
  run(input, weight, bias.contiguous(), y, params);
  return y;
}

}  // namespace

TORCH_LIBRARY(dwconv, library) {
  library.def(
      "depthwise_conv_2d(Tensor x, Tensor weight, Tensor bias, int[] kernelSize, int[] stride, int[] "
      "padding, "
      "int[] dilation, int groups) -> Tensor");
}

TORCH_LIBRARY_IMPL(dwconv, CPU, library) { library.impl("depthwise_conv_2d", depthwise_conv_2d); }

// The operator is for inference. This makes backward() fail by name, where it would otherwise lose gradients.
TORCH_LIBRARY_IMPL(dwconv, Autograd, library) {
  library.impl("depthwise_conv_2d", torch::autograd::autogradNotImplementedFallback());
}
