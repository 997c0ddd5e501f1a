// The reference and the specified form against PyTorch's conv2d, by the rule in docs/numerics.md.
#include <cmath>
#include <cstdio>
#include <fstream>
#include <string>
#include <type_traits>
#include <vector>

#include "dwconv/dwconv.hpp"
#include "support/catch.hpp"
#include "support/trial.hpp"

namespace {

using dwconv::Layout;

template <class T>
std::vector<T> read_tensor(std::ifstream& file, std::size_t size) {
  std::vector<T> values(size);
  REQUIRE(file.read(reinterpret_cast<char*>(values.data()), static_cast<std::streamsize>(size * sizeof(T))));
  return values;
}

template <class T>
std::vector<T> reference(const support::Layer& layer, const std::vector<T>& x, const std::vector<T>& weight,
                         const std::vector<T>& bias) {
  std::vector<T> y(support::element_count(layer.y()));
  support::require(dwconv::reference::depthwise_conv_2d(
      dense(x.data(), layer.x, Layout::nchw), dense(weight.data(), layer.weight(), Layout::nchw), bias,
      dense(y.data(), layer.y(), Layout::nchw), layer.params));
  return y;
}

template <class T>
std::vector<float> magnitudes(const std::vector<T>& values) {
  std::vector<float> result(values.begin(), values.end());
  for (float& value : result) value = std::abs(value);
  return result;
}

template <class T>
void check_case(const support::Layer& layer, std::ifstream& file, double threshold, int digits,
                int least_exponent) {
  const auto x = read_tensor<T>(file, support::element_count(layer.x));
  const auto weight = read_tensor<T>(file, support::element_count(layer.weight()));
  const auto bias = read_tensor<T>(file, static_cast<std::size_t>(layer.channels()));
  const auto golden = read_tensor<T>(file, support::element_count(layer.y()));
  const auto through_float = read_tensor<T>(file, golden.size());

  const std::vector<T> y = reference(layer, x, weight, bias);
  const std::vector<float> sum_of_terms =
      reference(layer, magnitudes(x), magnitudes(weight), magnitudes(bias));
  const auto& [stride, dilation, pad, activation] = layer.params;
  const auto specified =
      dwconv::depthwise_conv_2d(dense(x.data(), layer.x, Layout::nchw),
                                dense(weight.data(), layer.weight(), Layout::nchw), bias, layer.kernel,
                                stride, {pad.top, pad.left}, dilation, layer.x.c)
          .value();
  REQUIRE(specified.shape() == layer.y());

  support::RelativeError error;
  for (std::size_t i = 0; i < y.size(); ++i) {
    const double actual = static_cast<float>(y[i]);
    const double expected = static_cast<float>(golden[i]);
    CAPTURE(i, actual, expected);
    REQUIRE(support::same_value(specified.data()[i], y[i]));
    if (layer.name.find("usual") != std::string::npos) REQUIRE(support::same_value(y[i], through_float[i]));
    if (!std::isfinite(expected) || !std::isfinite(actual)) {
      REQUIRE(support::same_value(y[i], golden[i]));
      continue;
    }
    const double ulp = std::ldexp(1.0, std::max(std::ilogb(expected), least_exponent) - digits + 1);
    const double bound =
        static_cast<double>(layer.kernel.h * layer.kernel.w) * 0x1p-23 * sum_of_terms[i] + ulp;
    // The 1e-7 in the relative error would pass any tiny value, so those must meet the absolute bound.
    const bool relatively_close =
        error.add(actual, expected) < 10 * threshold && layer.name.find("tiny") == std::string::npos;
    REQUIRE((relatively_close || std::abs(actual - expected) <= bound));
  }
  std::printf("%-20s %-42s MERE %.1e  MARE %.1e\n", layer.name.c_str(), layer.describe().c_str(),
              error.mere(), error.mare());
  CHECK(error.mere() < threshold);
}

}  // namespace

TEST_CASE("results agree with PyTorch", "[reference]") {
  std::ifstream file(DWCONV_SOURCE_DIR "/tests/golden/tensors.bin", std::ios::binary);
  for (const support::Layer& layer : support::read_layers(DWCONV_SOURCE_DIR "/tests/golden/cases.csv")) {
    INFO(layer.name << ' ' << layer.describe());
    const std::string type = layer.name.substr(0, layer.name.find('-'));
    if (type == "float") check_case<float>(layer, file, 0x1p-13, 24, -126);
    if (type == "half") check_case<dwconv::half>(layer, file, 0x1p-10, 11, -14);
    if (type == "bfloat16") check_case<dwconv::bfloat16>(layer, file, 0x1p-7, 8, -126);
  }
  CHECK(file.peek() == std::ifstream::traits_type::eof());
}
