// The int8 arithmetic against values worked out from its formulas, and the refusals that only int8 has.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <string>
#include <vector>

#include "dwconv/kernels/int8/rescale.hpp"
#include "support/catch.hpp"
#include "support/exercise.hpp"
#include "support/seed.hpp"

namespace {

using dwconv::FixedPoint;
using dwconv::Index;
using dwconv::Layout;
using dwconv::Quantization;
using dwconv::Rounding;
using std::int32_t;
using std::int8_t;

/// What the depthwise and pointwise operators and the reference all make of a sum.
int output_for(int32_t sum, const Quantization& quantization, const dwconv::Params& params = {}) {
  const int8_t zeros[2] = {};
  const dwconv::Span<const int32_t> bias(&sum, 1);
  const auto one = dwconv::nhwc(zeros, 1, 1, 1, 1);
  const auto two = dwconv::nhwc(zeros, 1, 1, 1, 2);
  int8_t y[3] = {1, 2, 3};
  const auto at = [&y](int i) { return dwconv::nhwc(y + i, 1, 1, 1, 1); };
  support::require(dwconv::reference::depthwise_conv_2d(one, one, bias, at(0), params, quantization));
  support::require(dwconv::depthwise_conv_2d(one, one, bias, at(1), params, quantization));
  const auto conv = dwconv::Conv2d<int8_t>::create(two, bias, params, Layout::nhwc, 1, quantization).value();
  support::require(conv.run(two, at(2), support::GuardedBytes(conv.workspace_size(two.shape()))));
  REQUIRE(y[1] == y[0]);
  REQUIRE(y[2] == y[0]);
  return y[0];
}

int scaled(int32_t sum, int32_t multiplier, int32_t shift, Rounding rounding) {
  return output_for(sum, {FixedPoint{0, {&multiplier, 1}, {&shift, 1}, 0}, rounding});
}

int scaled(int32_t sum, float scale, Rounding rounding) {
  return output_for(sum, {{1.0F, 0}, {&scale, 1}, {1.0F, 0}, rounding});
}

constexpr Rounding kDouble = Rounding::double_rounding;
constexpr Rounding kSingle = Rounding::single_rounding;
constexpr Rounding kFloat = Rounding::float32;

}  // namespace

TEST_CASE("each rounding mode breaks ties its own way", "[int8][operators]") {
  const struct {
    int32_t sum;
    float scale;
    int by_double, by_single, by_float;
  } cases[] = {
      {20, 0.125F, 3, 3, 2},
      {-20, 0.125F, -3, -2, -2},
      {28, 0.125F, 4, 4, 4},
      {-28, 0.125F, -4, -3, -4},
      {19, 0.125F, 3, 2, 2},
      {5, 0.25F, 2, 1, 1},
      {-5, 0.25F, -1, -1, -1},
      {5, 0.5F, 3, 3, 2},
      {-5, 0.5F, -2, -2, -2},
      {3, 1.5F, 5, 5, 4},
      {-3, 1.5F, -4, -4, -4},
      {-21, 6.0F, -126, -126, -126},
      {1, 1e30F, 127, 127, 127},
      {0, 1e30F, 0, 0, 0},
      {INT32_MIN, 3.0F, -128, -128, -128},
      {INT32_MAX, 0.999F, 127, 127, 127},
      {INT32_MAX, 1e-30F, 0, 0, 0},
      {INT32_MAX, 0x1p-31F, 1, 1, 1},
  };
  for (const auto& [sum, scale, by_double, by_single, by_float] : cases) {
    INFO(sum << " times " << scale);
    CHECK(scaled(sum, scale, kDouble) == by_double);
    CHECK(scaled(sum, scale, kSingle) == by_single);
    CHECK(scaled(sum, scale, kFloat) == by_float);
  }
  CHECK(scaled(7984, 1583594044, -9, kDouble) == 12);
  CHECK(scaled(7984, 1583594044, -9, kSingle) == 11);
  CHECK(scaled(1 << 30, 200, 0, kDouble) == 100);
  CHECK(scaled(-3, 1 << 10, 25, kSingle) == -48);
}

TEST_CASE("a bias above 2^24 keeps all its bits, except in float32", "[int8][operators]") {
  constexpr int32_t kJustUnderTie = (201 << 22) - 2;  // 100.5 * 2^23, less 2
  CHECK(scaled(kJustUnderTie, 0x1p-23F, kDouble) == 100);
  CHECK(scaled(kJustUnderTie + 1, 0x1p-23F, kDouble) == 101);
  CHECK(scaled(kJustUnderTie + 1, 0x1p-23F, kSingle) == 100);
  CHECK(scaled(kJustUnderTie + 2, 0x1p-23F, kSingle) == 101);
  CHECK(scaled((203 << 22) - 2, 0x1p-23F, kFloat) == 102);
}

TEST_CASE("a clamp's bounds round away from zero", "[int8][operators]") {
  const float scale = 1;
  const Quantization quantization{{1.0F, 0}, {&scale, 1}, {2.0F, 10}};
  dwconv::Params params;
  params.activation = dwconv::Activation::clamp(-5, 5);
  CHECK(output_for(1000, quantization, params) == 13);
  CHECK(output_for(-1000, quantization, params) == 7);
  params.activation = dwconv::Activation::relu();
  CHECK(output_for(1000, quantization, params) == 127);
  CHECK(output_for(-1000, quantization, params) == 10);
}

TEST_CASE("padding stands for the zero point", "[int8][operators]") {
  const std::vector<int8_t> x(4, 101);
  const std::vector<int8_t> weight(9, 3);
  std::vector<int8_t> y(4);
  const float scale = 1;
  dwconv::Params params;
  params.padding = dwconv::Padding::same();
  support::require(dwconv::depthwise_conv_2d(
      dwconv::nhwc(x.data(), 1, 2, 2, 1), dwconv::nhwc(weight.data(), 1, 3, 3, 1), {},
      dwconv::nhwc(y.data(), 1, 2, 2, 1), params, {{1.0F, 100}, {&scale, 1}, {1.0F, -2}}));
  CHECK(y == std::vector<int8_t>(4, 10));
}

TEST_CASE("operands at -128 and 127 do not saturate a sum", "[int8][operators]") {
  support::Random random = support::seeded(50);
  for (int i = 0; i < 120; ++i) {
    const auto kind = static_cast<support::Kind>(i % 3);
    support::Trial<int8_t> trial(support::random_layer<int8_t>(random, kind, 100000), Layout::nhwc, random);
    for (const auto& view : {trial.x(), trial.weight()}) {
      support::for_each_index(view.shape(), [&](auto... at) {
        view(at...) = random.pick<int8_t>({-128, 127});
      });
    }
    REQUIRE(support::exercise(trial, random) == support::kNoFault);
  }
}

TEST_CASE("multipliers are those that double arithmetic gives", "[int8]") {
  support::Random random = support::seeded(51);
  int near_ties = 0;
  for (int i = 0; i < 4000000; ++i) {
    const auto draw = [&] {
      const Index bits = i % 64 == 0 ? random.between(1, 0x7f7fffff) : random.between(0x3a000000, 0x3fffffff);
      return dwconv::detail::bit_cast<float>(
          static_cast<std::uint32_t>(i % 16 == 1 ? bits | 0x7ffff0 : bits));
    };
    const float scales[] = {draw(), draw(), draw()};
    int exponent = 0;
    const double exact = std::frexp(double{scales[0]} * scales[1] / scales[2], &exponent) * 0x1p31;
    long long value = std::llround(exact);
    near_ties += exact - std::floor(exact) == 0.5 ? 1 : 0;
    if (value == 1LL << 31) value /= 2, ++exponent;
    if (exponent < -31) value = exponent = 0;
    const auto [actual, shift] = dwconv::detail::multiplier_of(scales[0], scales[1], scales[2]);
    if (actual != value || shift != std::min(exponent, 31))
      FAIL(std::hexfloat << scales[0] << ' ' << scales[1] << ' ' << scales[2]);
  }
  CHECK(near_ties > 0);
}

TEST_CASE("bad quantization is refused", "[int8][checks]") {
  const std::vector<int8_t> ones(18, 1);
  std::vector<int8_t> y(2, 7);
  const auto x = dwconv::nhwc(ones.data(), 1, 1, 1, 2);
  const auto refusal = [&](const Quantization& quantization,
                           dwconv::Activation activation = dwconv::Activation::none()) {
    dwconv::Params params;
    params.activation = activation;
    std::string message =
        dwconv::depthwise_conv_2d(x, x, {}, dwconv::nhwc(y.data(), 1, 1, 1, 2), params, quantization)
            .message();
    CHECK(y == std::vector<int8_t>(2, 7));
    return message;
  };
  std::vector<float> scales{1, 1};
  for (const float bad : {0.0F, -1.0F, INFINITY, NAN}) {
    CHECK(refusal({{bad, 0}, scales, {1, 0}}).find("must be positive and finite") != std::string::npos);
    CHECK(refusal({{1, 0}, scales, {bad, 0}}).find("must be positive and finite") != std::string::npos);
    const std::vector<float> second{1, bad};
    CHECK(refusal({{1, 0}, second, {1, 0}}).rfind("weight_scales: scale 1 is", 0) == 0);
  }
  CHECK(refusal({{1, 128}, scales, {1, 0}}) ==
        "quantization: the zero points of x and y, 128 and 0, must be in -128 to 127");
  CHECK(refusal({{1, 0}, scales, {1, -129}}).find("0 and -129") != std::string::npos);
  CHECK(refusal({{1, 0}, {}, {1, 0}}) == "weight_scales: has 0 elements, but needs 1 or 2");
  CHECK(refusal({{1, 0}, {nullptr, 2}, {1, 0}}) == "weight_scales: data is null");
  CHECK(refusal({{1, 0}, scales, {1, 0}}, dwconv::Activation::hard_swish()) ==
        "activation: int8 fuses only clamps");

  const std::vector<int32_t> good{1, 2};
  const std::vector<int32_t> bad{1, -32};
  CHECK(refusal(FixedPoint{0, bad, good, 0}) == "multipliers: multiplier 1 is -32, below 0");
  CHECK(refusal(FixedPoint{0, good, bad, 0}) == "shifts: shift 1 is -32, outside -31 to 31");
  CHECK(refusal(FixedPoint{0, good, good, 0, 5, 4}).find("not 5 and 4") != std::string::npos);
  CHECK(refusal({FixedPoint{0, good, good, 0}, kFloat}) ==
        "quantization: float32 rounding needs scales, not multipliers");
  CHECK(refusal(FixedPoint{0, good, good, 0}, dwconv::Activation::relu()).rfind("activation:", 0) == 0);

  const Quantization fine{{1, 0}, scales, {1, 3}};
  CHECK(dwconv::Conv2d<int8_t>::create(dwconv::nhwc(ones.data(), 2, 2, 2, 2), {}, {}, Layout::nhwc, 1, fine)
            .status()
            .message() == "weight: int8 needs depthwise, or 1x1 in one group, not 2x2 in 1");
  CHECK(dwconv::SeparableConv2d<int8_t>::create(x, {}, {}, dwconv::nhwc(ones.data(), 2, 1, 1, 2), {},
                                                dwconv::Activation::none(), Layout::nhwc, fine, fine)
            .status()
            .message() ==
        "pw_quantization: its input has scale 1 and zero point 0, but the depthwise output has 1 and 3");
}

TEST_CASE("every count of channels that shares a vector between pixels, at every stride",
          "[int8][operators]") {
  support::Random random = support::seeded(52);
  support::for_each_index({1, 36, 3, 5}, [&](Index /*n*/, Index channels, Index multiplier, Index stride) {
    support::Layer layer{
        "", {1, 1 + channels, 2, 2 * (1 + stride) * (64 / (1 + channels)) + 3}, 1 + multiplier, {2, 3}, {}};
    layer.params.stride = {1, 1 + stride};
    layer.params.padding = dwconv::Padding::symmetric(0, 1);
    support::Trial<int8_t> trial(layer, Layout::nhwc, random);
    REQUIRE(support::exercise(trial, random) == support::kNoFault);
  });
}
