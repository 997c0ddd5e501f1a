// Bad input gets a status that names the argument, and the output is untouched.
#include <cmath>
#include <cstddef>
#include <functional>
#include <limits>
#include <set>
#include <string>
#include <vector>

#include "dwconv/dwconv.hpp"
#include "support/catch.hpp"
#include "support/trial.hpp"

namespace {

using dwconv::Index;
using dwconv::Layout;
using dwconv::nchw;
using dwconv::Padding;
using dwconv::StatusCode;
using Conv = dwconv::DepthwiseConv2d<float>;

constexpr Index kHuge = std::numeric_limits<Index>::max();

/// A valid call, for a test to spoil.
struct Call {
  std::vector<float> memory = std::vector<float>(1000, 1);
  float* x_data = memory.data();
  float* weight_data = x_data + 300;
  float* y_data = x_data + 500;
  dwconv::TensorView<const float> x = nchw(x_data, 2, 4, 5, 6);
  dwconv::TensorView<const float> weight = dwconv::chw(weight_data, 4, 3, 3);
  dwconv::Span<const float> bias{x_data + 400, 4};
  dwconv::TensorView<float> y = nchw(y_data, 2, 4, 3, 4);
  dwconv::Params params;
  dwconv::Part part;
};

void check_status(const dwconv::Status& status, StatusCode code, const std::string& argument,
                  const std::string& detail) {
  CHECK(status.code() == code);
  CHECK(status.argument() == argument);
  INFO(status.message());
  CHECK(status.message().find(argument + ": ") == 0);
  CHECK(status.message().find(detail) != std::string::npos);
}

/// A prepared convolution has copied the weight and the bias, so y may overlap those.
void check_refused(StatusCode code, const std::string& argument, const std::string& detail,
                   const std::function<void(Call&)>& spoil, bool prepared_too = true) {
  INFO(argument << ": " << detail);
  Call call;
  spoil(call);
  check_status(dwconv::depthwise_conv_2d(call.x, call.weight, call.bias, call.y, call.params, call.part),
               code, argument, detail);
  check_status(
      dwconv::reference::depthwise_conv_2d(call.x, call.weight, call.bias, call.y, call.params, call.part),
      code, argument, detail);
  if (prepared_too) {
    const auto conv = Conv::create(call.weight, call.bias, call.params, Layout::nchw);
    check_status(conv ? conv->run(call.x, call.y, call.part) : conv.status(), code, argument, detail);
  }
  CHECK(call.memory == Call().memory);
}

}  // namespace

TEST_CASE("the call that the other tests spoil is valid", "[checks]") {
  const Call call;
  const dwconv::Status status =
      dwconv::depthwise_conv_2d(call.x, call.weight, call.bias, call.y, call.params);
  CHECK(status.message() == "ok");
  CHECK(*call.y_data == 10);
}

TEST_CASE("null data is refused", "[checks]") {
  constexpr auto kCode = StatusCode::null_data;
  check_refused(kCode, "x", "null", [](Call& c) { c.x = nchw<float>(nullptr, 2, 4, 5, 6); });
  check_refused(kCode, "y", "null", [](Call& c) { c.y = nchw<float>(nullptr, 2, 4, 3, 4); });
  check_refused(kCode, "weight", "null", [](Call& c) { c.weight = dwconv::chw<float>(nullptr, 4, 3, 3); });
  check_refused(kCode, "bias", "null", [](Call& c) { c.bias = {nullptr, 4}; });
}

TEST_CASE("values out of range are refused", "[checks]") {
  constexpr auto kCode = StatusCode::invalid_argument;
  check_refused(kCode, "x", "n=-1", [](Call& c) { c.x = nchw(c.x_data, -1, 4, 5, 6); });
  check_refused(kCode, "x", "c=0", [](Call& c) { c.x = nchw(c.x_data, 2, 0, 5, 6); });
  check_refused(kCode, "x", "h=0", [](Call& c) { c.x = nchw(c.x_data, 2, 4, 0, 6); });
  check_refused(kCode, "x", "w=-6", [](Call& c) { c.x = nchw(c.x_data, 2, 4, 5, -6); });
  check_refused(kCode, "weight", "h=0", [](Call& c) { c.weight = dwconv::chw(c.weight_data, 4, 0, 3); });
  check_refused(kCode, "stride", "0x1", [](Call& c) { c.params.stride.h = 0; });
  check_refused(kCode, "stride", "1x-2", [](Call& c) { c.params.stride.w = -2; });
  check_refused(kCode, "dilation", "-1x1", [](Call& c) { c.params.dilation.h = -1; });
  check_refused(kCode, "dilation", "1x0", [](Call& c) { c.params.dilation.w = 0; });
  check_refused(kCode, "padding", "top -1", [](Call& c) { c.params.padding = Padding::sides(-1, 0, 1, 0); });
  check_refused(kCode, "padding", "right -1",
                [](Call& c) { c.params.padding = Padding::sides(0, 1, 0, -1); });
  check_refused(kCode, "activation", "2.5 and -1",
                [](Call& c) { c.params.activation = dwconv::Activation::clamp(2.5F, -1); });
  check_refused(kCode, "activation", "nan",
                [](Call& c) { c.params.activation = dwconv::Activation::clamp(0, std::nanf("")); });
  check_refused(kCode, "part", "2 and 2", [](Call& c) { c.part = {2, 2}; });
  check_refused(kCode, "part", "-1 and 2", [](Call& c) { c.part = {-1, 2}; });
  check_refused(kCode, "part", "0 and 0", [](Call& c) { c.part = {0, 0}; });
}

TEST_CASE("sizes that disagree are refused", "[checks]") {
  constexpr auto kCode = StatusCode::shape_mismatch;
  check_refused(kCode, "weight", "has 4 channels, which is not a multiple of the 3",
                [](Call& c) { c.x = nchw(c.x_data, 2, 3, 5, 6); });
  check_refused(kCode, "weight", "n=2 c=2", [](Call& c) { c.weight = nchw(c.weight_data, 2, 2, 3, 3); });
  check_refused(kCode, "weight", "n=0", [](Call& c) { c.weight = dwconv::chw(c.weight_data, 0, 3, 3); });
  check_refused(kCode, "bias", "has 3 elements, but there are 4", [](Call& c) {
    c.bias = {c.bias.data(), 3};
  });
  check_refused(kCode, "y", "batch is 1, expected 2", [](Call& c) { c.y = nchw(c.y_data, 1, 4, 3, 4); });
  check_refused(kCode, "y", "8 channels, expected 4", [](Call& c) { c.y = nchw(c.y_data, 2, 8, 3, 4); });
  check_refused(kCode, "y", "4x4, expected 3x4", [](Call& c) { c.y = nchw(c.y_data, 2, 4, 4, 4); });
  check_refused(kCode, "y", "3x3, expected 3x4", [](Call& c) { c.y = nchw(c.y_data, 2, 4, 3, 3); });
  check_refused(kCode, "x", "height is 5, and the dilated kernel's is 7",
                [](Call& c) { c.params.dilation.h = 3; });
  check_refused(kCode, "x", "width is 6, and the dilated kernel's is 7", [](Call& c) {
    c.params.dilation.w = 3;
    c.params.stride.w = 2;  // a division that rounds toward zero would give one output
  });
}

TEST_CASE("layouts that disagree are refused", "[checks]") {
  constexpr auto kCode = StatusCode::layout_mismatch;
  check_refused(kCode, "y", "must be NCHW", [](Call& c) { c.y = dwconv::nhwc(c.y_data, 2, 3, 4, 4); });
  check_refused(kCode, "y", "must be NHWC", [](Call& c) { c.x = dwconv::nhwc(c.x_data, 2, 5, 6, 4); });
  check_refused(kCode, "x", "c=30 w=5", [](Call& c) { c.x = {c.x_data, c.x.shape(), {120, 30, 1, 5}}; });
  const Call call;
  check_status(Conv::create(call.weight, {}, {}, Layout::nhwc)->run(call.x, call.y), kCode, "x",
               "must be NHWC");
}

TEST_CASE("overlaps are refused", "[checks]") {
  constexpr auto kCode = StatusCode::overlap;
  check_refused(kCode, "y", "overlaps x", [](Call& c) { c.y = nchw(c.x_data, 2, 4, 3, 4); });
  check_refused(kCode, "y", "overlaps x", [](Call& c) { c.x = nchw(c.y_data + 95, 2, 4, 5, 6); });
  check_refused(
      kCode, "y", "overlaps weight", [](Call& c) { c.weight = dwconv::chw(c.y_data - 35, 4, 3, 3); }, false);
  check_refused(
      kCode, "y", "overlaps bias",
      [](Call& c) {
        c.bias = {c.y_data + 95, 4};
      },
      false);
  check_refused(kCode, "y", "c=0", [](Call& c) { c.y = {c.y_data, c.y.shape(), {48, 0, 4, 1}}; });
  check_refused(kCode, "y", "h=3", [](Call& c) { c.y = {c.y_data, c.y.shape(), {48, 12, 3, 1}}; });
}

TEST_CASE("the overlap test agrees with listing every address", "[checks]") {
  support::Random random(1);
  std::vector<float> memory(2000);
  int overlapping = 0;
  for (int i = 0; i < 5000; ++i) {
    const auto size = [&] { return random.between(1, 3); };
    const auto step = [&] { return random.between(-40, 40); };
    const auto view = [&] {
      return dwconv::TensorView<float>(&memory[1000] + step(), {size(), size(), size(), size()},
                                       {step(), step(), step(), step()});
    };
    const auto a = view();
    const auto b = view();
    std::set<float*> addresses;
    bool shared = false;
    support::for_each_index(a.shape(), [&](auto... at) { addresses.insert(a.at(at...)); });
    support::for_each_index(b.shape(),
                            [&](auto... at) { shared = shared || addresses.count(b.at(at...)) > 0; });
    REQUIRE(dwconv::detail::overlap(a, b) == shared);
    if (dwconv::detail::axes_nest(a.shape(), a.strides()))
      REQUIRE(addresses.size() == support::element_count(a.shape()));
    overlapping += shared ? 1 : 0;
  }
  CHECK((overlapping > 1000 && overlapping < 4000));
}

TEST_CASE("sizes that overflow are refused", "[checks]") {
  constexpr auto kCode = StatusCode::overflow;
  constexpr Index kRoot = Index{1} << (sizeof(Index) * 4);
  check_refused(kCode, "x", "product of sizes", [](Call& c) { c.x = nchw(c.x_data, 2, 4, kRoot, kRoot); });
  check_refused(kCode, "weight", "product of sizes",
                [](Call& c) { c.weight = nchw(c.weight_data, kHuge, 1, 3, 3); });
  check_refused(kCode, "x", "strides", [](Call& c) {
    c.x = {c.x_data, c.x.shape(), {-kHuge - 1, 30, 6, 1}};
  });
  check_refused(kCode, "y", "strides", [](Call& c) { c.y = {c.y_data, c.y.shape(), {48, kHuge / 2, 4, 1}}; });
  check_refused(kCode, "dilation", "overflows", [](Call& c) { c.params.dilation.w = kHuge; });
  check_refused(kCode, "padding", "overflows",
                [](Call& c) { c.params.padding = Padding::symmetric(kHuge, 0); });
}

TEST_CASE("the specified form checks its own arguments", "[checks]") {
  const Call call;
  const auto run = [&](dwconv::Size2d kernel, dwconv::Size2d padding, Index groups) {
    return dwconv::depthwise_conv_2d(call.x, call.weight, call.bias, kernel, {1, 1}, padding, {1, 1}, groups);
  };
  check_status(run({3, 3}, {0, 0}, 2).status(), StatusCode::shape_mismatch, "groups", "is 2, but x has 4");
  check_status(run({3, 5}, {0, 0}, 4).status(), StatusCode::shape_mismatch, "kernel_size", "3x5");
  check_status(run({3, 3}, {0, -1}, 4).status(), StatusCode::invalid_argument, "padding", "left -1");
  check_status(run({3, 3}, {1 << 30, 1 << 30}, 4).status(), StatusCode::overflow, "y", "overflows");
  check_status(run({3, 3}, {1 << 25, 1 << 25}, 4).status(), StatusCode::out_of_memory, "y",
               "cannot allocate");
  CHECK_THROWS_AS(run({3, 3}, {0, 0}, 2).value(), std::invalid_argument);
}

TEST_CASE("the caller's storage is checked", "[checks]") {
  Call call;
  const std::size_t size = Conv::storage_size(call.weight.shape());
  const auto create = [&](float* storage, std::size_t bytes) {
    return Conv::create(call.weight, call.bias, {}, Layout::nchw,
                        {reinterpret_cast<std::byte*>(storage), bytes});
  };
  check_status(create(call.y_data, size - 1).status(), StatusCode::buffer_too_small, "storage",
               std::to_string(size));
  check_status(create(nullptr, size).status(), StatusCode::null_data, "storage", "null");
  check_status(create(call.weight_data, size).status(), StatusCode::overlap, "storage", "weight");
  CHECK(call.memory == Call().memory);
  check_status(create(call.y_data, size)->run(call.x, call.y), StatusCode::overlap, "y", "packed weights");
}

TEST_CASE("a dilation whose offsets would overflow in a copy of x is refused", "[checks]") {
  const std::vector<float> ones(128, 1);
  std::vector<float> y(64, 7);
  dwconv::Params params;
  params.dilation = {1, dwconv::Index{1} << 57};
  params.padding = dwconv::Padding::same();
  const dwconv::Status status =
      dwconv::depthwise_conv_2d(dwconv::nchw(ones.data(), 1, 64, 1, 1), dwconv::chw(ones.data(), 64, 1, 2),
                                {}, dwconv::nchw(y.data(), 1, 64, 1, 1), params);
  CHECK(status.code() == dwconv::StatusCode::overflow);
  CHECK(y == std::vector<float>(64, 7));
}
