// Compiled twice, with different -m flags and a different FUNCTION, and at -O0 so that nothing is inlined
// away.
#include <cstddef>
#include <cstdint>
#include <dwconv/dwconv.hpp>

float FUNCTION(const dwconv::TensorView<const float>& x, const dwconv::TensorView<float>& y) {
  dwconv::Params params;
  params.padding = dwconv::Padding::same();
  params.activation = dwconv::Activation::hard_swish();
  const auto weight = dwconv::chw(x.data(), x.shape().c, 3, 3);
  const auto conv = dwconv::DepthwiseConv2d<float>::create(weight, {}, params, dwconv::Layout::nchw);
  const auto specified =
      dwconv::depthwise_conv_2d(x, weight, {}, {3, 3}, {1, 1}, {1, 1}, {1, 1}, x.shape().c);
  static std::byte bytes[1 << 18];
  const auto square =
      dwconv::TensorView<const float>(x.data(), {x.shape().c, x.shape().c, 1, 1}, {1, 1, 1, 1});
  const auto block = dwconv::SeparableConv2d<float>::create(weight, {}, params, square, {}, params.activation,
                                                            dwconv::Layout::nchw);
  const auto dense = dwconv::Conv2d<float>::create(square, {}, {}, dwconv::Layout::nchw);
  std::int8_t small[2] = {1, 2};
  const float scale = 1;
  const auto one = dwconv::nhwc(small, 1, 1, 1, 1);
  const bool ok = block->run(x, y, {bytes, sizeof bytes}) && dense->run(x, y, {bytes, sizeof bytes}) &&
                  dwconv::depthwise_conv_2d(one, one, {}, dwconv::nhwc(small + 1, 1, 1, 1, 1), {},
                                            {{1, 0}, {&scale, 1}, {1, 0}}) &&
                  conv->run(x, y).ok() && conv->run(x, y, {0, 2}).ok() &&
                  dwconv::reference::depthwise_conv_2d(x, weight, {}, y, params, {1, 2}).ok();
  return ok ? *specified->data() + dwconv::half(*y.data()) + dwconv::bfloat16(y(0, 0, 1, 1)) : 0.0F;
}
