// The specified call on a half tensor, then MobileNetV2's depthwise layers, each beside the plain reference.
#include <cstdio>
#include <dwconv/dwconv.hpp>
#include <exception>
#include <vector>

#include "support/data.hpp"
#include "support/operands.hpp"
#include "support/stopwatch.hpp"

namespace {

using support::median_seconds;
using support::require;

template <class T>
std::vector<T> random_values(const dwconv::Shape& shape) {
  static support::Random random(1);
  std::vector<T> values(support::element_count(shape));
  random.fill(values);
  return values;
}

/// Prints one line, and says whether the two results are equal.
template <class T>
bool report(const char* name, const T* actual, const std::vector<T>& expected, double time,
            double reference_time) {
  support::RelativeError error;
  for (const T value : expected) error.add(static_cast<float>(*actual++), static_cast<float>(value));
  std::printf("%-34s %8.1e %8.1e %10.1f %13.1f %8.1fx\n", name, error.mere(), error.mare(), time,
              reference_time, reference_time / time);
  return error.mare() == 0;
}

bool specified_call() {
  using dwconv::half;
  const std::vector<half> x_data = random_values<half>({1, 64, 56, 56});
  const std::vector<half> weight_data = random_values<half>({64, 1, 3, 3});
  const std::vector<half> bias = random_values<half>({1, 64, 1, 1});
  const auto x = dwconv::nchw(x_data.data(), 1, 64, 56, 56);
  const auto weight = dwconv::chw(weight_data.data(), 64, 3, 3);

  const auto call = [&] {
    return dwconv::depthwise_conv_2d(x, weight, bias, {3, 3}, {1, 1}, {1, 1}, {1, 1}, 64).value();
  };
  const dwconv::Tensor<half> y = call();

  dwconv::Params params;
  params.padding = dwconv::Padding::symmetric(1, 1);
  std::vector<half> expected(y.size());
  const double reference_time = 1e6 * median_seconds([&] {
                                  require(dwconv::reference::depthwise_conv_2d(
                                      x, weight, bias, dwconv::nchw(expected.data(), 1, 64, 56, 56), params));
                                });
  return report("specified call, half 1x64x56x56", y.data(), expected, 1e6 * median_seconds(call),
                reference_time);
}

bool mobilenet_layer(dwconv::Index channels, dwconv::Index side, dwconv::Index stride) {
  constexpr auto kLayout = dwconv::Layout::nhwc;
  const dwconv::Shape x_shape{1, channels, side, side};
  const std::vector<float> x_data = random_values<float>(x_shape);
  const std::vector<float> weight_data = random_values<float>({channels, 1, 3, 3});
  const std::vector<float> bias = random_values<float>({1, channels, 1, 1});
  const auto x = dwconv::dense(x_data.data(), x_shape, kLayout);
  const auto weight = dwconv::chw(weight_data.data(), channels, 3, 3);

  dwconv::Params params;
  params.stride = {stride, stride};
  params.padding = dwconv::Padding::symmetric(1, 1);
  params.activation = dwconv::Activation::relu6();
  const auto conv = dwconv::DepthwiseConv2d<float>::create(weight, bias, params, kLayout).value();
  const dwconv::Shape y_shape = conv.output_shape(x_shape).value();
  std::vector<float> y(support::element_count(y_shape));
  std::vector<float> expected(y.size());

  const double time =
      1e6 * median_seconds([&] { require(conv.run(x, dwconv::dense(y.data(), y_shape, kLayout))); });
  const double reference_time =
      1e6 * median_seconds([&] {
        require(dwconv::reference::depthwise_conv_2d(
            x, weight, bias, dwconv::dense(expected.data(), y_shape, kLayout), params));
      });
  char name[100];
  std::snprintf(name, sizeof name, "  %tdx%tdx%td, stride %td", side, side, channels, stride);
  return report(name, y.data(), expected, time, reference_time);
}

}  // namespace

int main() try {
  std::printf("instruction set: %s\n\n%-34s %8s %8s %10s %13s %9s\n", dwconv::active_isa(), "", "MERE",
              "MARE", "dwconv us", "reference us", "speed-up");
  bool equal = specified_call();
  std::puts("MobileNetV2, float NHWC, ReLU6:");
  const dwconv::Index layers[][3] = {{32, 112, 1}, {96, 112, 2}, {144, 56, 1}, {144, 56, 2}, {192, 28, 1},
                                     {192, 28, 2}, {384, 14, 1}, {576, 14, 1}, {576, 14, 2}, {960, 7, 1}};
  for (const auto& [channels, side, stride] : layers)
    equal = mobilenet_layer(channels, side, stride) && equal;
  return equal ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
