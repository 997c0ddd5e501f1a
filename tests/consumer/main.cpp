// The README's example. CI checks that the two stay the same.
#include <cstdio>
#include <dwconv/dwconv.hpp>
#include <vector>

int main() {
  std::vector<float> x(1UL * 56 * 56 * 32, 1.0F);  // NHWC
  std::vector<float> weight(32UL * 3 * 3, 0.5F);
  std::vector<float> y(1UL * 28 * 28 * 32);

  dwconv::Params params;
  params.stride = {2, 2};
  params.padding = dwconv::Padding::same();
  params.activation = dwconv::Activation::relu6();
  const dwconv::Status status =
      dwconv::depthwise_conv_2d(dwconv::nhwc(x.data(), 1, 56, 56, 32), dwconv::chw(weight.data(), 32, 3, 3),
                                /*bias=*/{}, dwconv::nhwc(y.data(), 1, 28, 28, 32), params);
  std::printf("%s %g\n", status.message().c_str(), y[0]);  // ok 4.5
}
