// The reference against cases worked out on paper. It is included alone: it must need no xsimd.
#include <cmath>
#include <limits>
#include <vector>

#include "dwconv/reference/depthwise.hpp"
#include "support/catch.hpp"
#include "support/trial.hpp"

#ifdef XSIMD_VERSION_MAJOR
#error "the reference includes xsimd"
#endif

namespace {

using dwconv::Activation;
using dwconv::Padding;
using dwconv::Params;
using dwconv::Shape;
using Values = std::vector<float>;

constexpr float kInf = std::numeric_limits<float>::infinity();

template <class T = float>
Values convolve(const Shape& x_shape, const Values& x, const Shape& weight_shape, const Values& weight,
                const Values& bias, const Params& params = {}, dwconv::Layout layout = dwconv::Layout::nchw) {
  const std::vector<T> typed_x(x.begin(), x.end());
  const std::vector<T> typed_weight(weight.begin(), weight.end());
  const std::vector<T> typed_bias(bias.begin(), bias.end());
  const Shape y_shape = dwconv::output_shape(x_shape, weight_shape, params).value();
  std::vector<T> y(support::element_count(y_shape));
  support::require(dwconv::reference::depthwise_conv_2d(
      dense(typed_x.data(), x_shape, layout), dense(typed_weight.data(), weight_shape, layout), typed_bias,
      dense(y.data(), y_shape, layout), params));
  return {y.begin(), y.end()};
}

template <class T = float>
Values along_row(const Values& x, const Values& weight, const Params& params = {}, const Values& bias = {}) {
  return convolve<T>({1, 1, 1, static_cast<dwconv::Index>(x.size())}, x,
                     {1, 1, 1, static_cast<dwconv::Index>(weight.size())}, weight, bias, params);
}

Params with(Padding padding, dwconv::Size2d stride = {1, 1}, dwconv::Size2d dilation = {1, 1}) {
  Params params;
  params.padding = padding;
  params.stride = stride;
  params.dilation = dilation;
  return params;
}

Values activated(const Values& x, Activation activation) {
  Params params;
  params.activation = activation;
  return along_row(x, {1}, params);
}

}  // namespace

TEST_CASE("the kernel is not flipped, and each side is padded on its own", "[reference]") {
  const Values x{1, 2, 3, 4, 5, 6, 7, 8, 9};
  const Values digits{1000, 100, 10, 1};  // each output spells its window
  const auto run = [&](const Params& params) {
    return convolve({1, 1, 3, 3}, x, {1, 1, 2, 2}, digits, {}, params);
  };
  CHECK(run({}) == Values{1245, 2356, 4578, 5689});
  CHECK(run(with(Padding::sides(1, 0, 0, 0))) == Values{12, 23, 1245, 2356, 4578, 5689});
  CHECK(run(with(Padding::sides(0, 1, 0, 0))) == Values{104, 1245, 2356, 407, 4578, 5689});
  CHECK(run(with(Padding::sides(0, 0, 1, 0))) == Values{1245, 2356, 4578, 5689, 7800, 8900});
  CHECK(run(with(Padding::sides(0, 0, 0, 1))) == Values{1245, 2356, 3060, 4578, 5689, 6090});
  CHECK(run(with(Padding::symmetric(1, 0), {2, 1})) == Values{12, 23, 4578, 5689});
  CHECK(run(with(Padding::valid(), {1, 1}, {2, 1})) == Values{1278, 2389});
  CHECK(run(with(Padding::valid(), {1, 1}, {1, 2})) == Values{1346, 4679});
}

TEST_CASE("SAME padding puts the odd element on the stated side", "[reference]") {
  CHECK(along_row({1, 2, 3, 4}, {100, 10, 1}, with(Padding::same(), {1, 2})) == Values{123, 340});
  CHECK(along_row({1, 2, 3, 4}, {100, 10, 1}, with(Padding::same_lower(), {1, 2})) == Values{12, 234});
  CHECK(along_row({1, 2, 3, 4}, {10, 1}, with(Padding::same(), {1, 1}, {1, 3})) == Values{3, 14, 20, 30});
  CHECK(along_row({1, 2, 3, 4, 5, 6}, {1}, with(Padding::same_lower(), {1, 4})) == Values{1, 5});
}

TEST_CASE("a multiplier repeats each input channel, in both layouts of data and weights", "[reference]") {
  CHECK(convolve({1, 2, 1, 2}, {1, 2, 3, 4}, {4, 1, 1, 2}, {1, 0, 0, 1, 10, 1, 1, 10}, {0.5F, 0, 0, -1}) ==
        Values{1.5F, 2, 34, 42});
  CHECK(convolve({1, 2, 1, 2}, {1, 3, 2, 4}, {1, 4, 1, 2}, {1, 0, 10, 1, 0, 1, 1, 10}, {0.5F, 0, 0, -1}, {},
                 dwconv::Layout::nhwc) == Values{1.5F, 2, 34, 42});
}

TEST_CASE("the sum is taken in the contract's order", "[reference]") {
  constexpr float kBig = 0x1p24F;                                 // adding 1 to it is lost
  CHECK(along_row({1, -kBig}, {1, 1}, {}, {kBig}) == Values{0});  // the bias first
  CHECK(along_row({kBig, 1, -kBig}, {1, 1, 1}) == Values{0});     // left to right
  CHECK(convolve({1, 1, 2, 2}, {kBig, -kBig, 1, 0}, {1, 1, 2, 2}, {1, 1, 1, 1}, {}) ==
        Values{1});                                                                           // row by row
  CHECK(along_row({1 + 0x1p-12F}, {1 - 0x1p-13F}, {}, {-1}) == Values{0x1p-13F - 0x1p-25F});  // fused
  CHECK(along_row<dwconv::half>({2048, 1, 1}, {1, 1, 1}) == Values{2050});                    // rounded once
  CHECK(along_row<dwconv::half>({65504, 65504, -65504}, {1, 1, 1}) == Values{65504});
  CHECK(along_row<dwconv::bfloat16>({256, 1, 258, 1}, {1, 1}, with(Padding::valid(), {1, 2})) ==
        Values{256, 260});  // ties to even
}

TEST_CASE("a weight over padding adds nothing, even if it is not finite", "[reference]") {
  CHECK(along_row({2, 3}, {kInf, 1}, with(Padding::sides(0, 1, 0, 0))) == Values{2, kInf});
  CHECK(along_row({2}, {1}, with(Padding::symmetric(0, 1)), {7}) == Values{7, 9, 7});
}

TEST_CASE("activations", "[reference]") {
  CHECK(activated({-1, 2, 7, kInf}, Activation::relu()) == Values{0, 2, 7, kInf});
  CHECK(activated({-kInf, 2, 7}, Activation::relu6()) == Values{0, 2, 6});
  CHECK(activated({-5, 0, 5}, Activation::clamp(-1, 2)) == Values{-1, 0, 2});
  CHECK(activated({-4, -3, -1.5F, 0, 1.5F, 3, 100}, Activation::hard_swish()) ==
        Values{0, 0, -0.375F, 0, 1.125F, 3, 100});
  CHECK(std::isnan(activated({std::nanf("")}, Activation::relu6())[0]));
  CHECK(std::isnan(activated({std::nanf("")}, Activation::hard_swish())[0]));
}
