// Compiled twice, with different -m flags and a different FUNCTION, and at -O0 so that nothing is inlined
// away.
#include <dwconv/dwconv.hpp>

float FUNCTION(const dwconv::TensorView<const float>& x, const dwconv::TensorView<float>& y) {
  dwconv::Params params;
  params.padding = dwconv::Padding::same();
  params.activation = dwconv::Activation::hard_swish();
  const auto weight = dwconv::chw(x.data(), x.shape().c, 3, 3);
  const auto conv = dwconv::DepthwiseConv2d<float>::create(weight, {}, params, dwconv::Layout::nchw);
  const auto specified =
      dwconv::depthwise_conv_2d(x, weight, {}, {3, 3}, {1, 1}, {1, 1}, {1, 1}, x.shape().c);
  const bool ok = conv->run(x, y, {0, 2}).ok() &&
                  dwconv::reference::depthwise_conv_2d(x, weight, {}, y, params, {1, 2}).ok();
  return ok ? *specified->data() + dwconv::half(*y.data()) + dwconv::bfloat16(y(0, 0, 1, 1)) : 0.0F;
}
