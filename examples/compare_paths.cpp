// One dense convolution by three paths: plain loops, im2col with Eigen's GEMM, and the vectorized direct one.
#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdio>
#include <exception>
#include <vector>

#include "dwconv/eigen/gemm_conv.hpp"
#include "support/data.hpp"
#include "support/operands.hpp"
#include "support/stopwatch.hpp"

namespace {

using dwconv::Index;
using dwconv::Layout;

float largest_difference(const std::vector<float>& a, const std::vector<float>& b) {
  float largest = 0;
  for (std::size_t i = 0; i < a.size(); ++i) largest = std::max(largest, std::abs(a[i] - b[i]));
  return largest;
}

/// 3x3, stride 1, padding 1, with a bias. Gives the largest difference of im2col from the plain loops.
float compare(const dwconv::Shape& shape, Index outputs) {
  const dwconv::Shape y_shape{shape.n, outputs, shape.h, shape.w};
  std::vector<float> x(support::element_count(shape));
  std::vector<float> weight(support::element_count({outputs, shape.c, 3, 3}));
  std::vector<float> bias(static_cast<std::size_t>(outputs));
  support::Random random(1);
  for (auto* values : {&x, &weight, &bias}) random.fill(*values);
  std::vector<float> plain(support::element_count(y_shape));
  std::vector<float> by_gemm = plain;
  std::vector<float> by_direct = plain;

  dwconv::Params params;
  params.padding = dwconv::Padding::symmetric(1, 1);
  const auto input = dwconv::dense(x.data(), shape, Layout::nchw);
  const auto filter = dwconv::nchw(weight.data(), outputs, shape.c, 3, 3);
  const auto output = [&](std::vector<float>& y) { return dwconv::dense(y.data(), y_shape, Layout::nchw); };
  const auto time = [&](const auto& conv, std::vector<float>& y) {
    std::vector<std::byte> workspace(conv.workspace_size(shape));
    return support::median_seconds([&] { support::require(conv.run(input, output(y), workspace)); });
  };

  const double plain_time = support::median_seconds(
      [&] { support::require(dwconv::reference::conv_2d(input, filter, bias, output(plain), params)); });
  const double gemm_time =
      time(dwconv::Im2colConv2d<float>::create(filter, bias, params, Layout::nchw).value(), by_gemm);
  const double direct_time =
      time(dwconv::Conv2d<float>::create(filter, bias, params, Layout::nchw).value(), by_direct);

  std::printf("\nx %tdx%tdx%tdx%td, weights %tdx%tdx3x3\n", shape.n, shape.c, shape.h, shape.w, outputs,
              shape.c);
  std::printf("%-16s %12s %9s %19s\n", "", "microseconds", "speed-up", "largest difference");
  const auto print = [&](const char* name, double seconds, const std::vector<float>& y) {
    std::printf("%-16s %12.1f %9.1f %19.3g\n", name, 1e6 * seconds, plain_time / seconds,
                largest_difference(y, plain));
  };
  print("plain loops", plain_time, plain);
  print("im2col + GEMM", gemm_time, by_gemm);
  print("direct", direct_time, by_direct);
  return by_direct == plain ? largest_difference(by_gemm, plain) : INFINITY;
}

}  // namespace

int main() try {
  std::printf("Kernels: %s\n", dwconv::active_isa());
  const float small = compare({2, 3, 8, 8}, 4);
  const float large = compare({4, 16, 32, 32}, 32);
  return small < 1e-5F && large < 1e-4F ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
