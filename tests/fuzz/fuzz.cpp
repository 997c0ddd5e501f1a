// A libFuzzer target. It draws an operator, an element type, shapes, strides and params, valid or not. A
// valid call must equal the reference, whole, in parts and in bands; any other must be refused and write
// nothing.
#include <fuzzer/FuzzedDataProvider.h>

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string>

#include "dwconv/eigen/gemm_conv.hpp"
#include "support/exercise.hpp"

namespace {

using dwconv::Index;
using dwconv::Layout;
using dwconv::detail::capped_product;
using support::Kind;
using support::Layer;

void expect(bool condition, const Layer& layer, const std::string& what) {
  if (condition) return;
  std::fprintf(stderr, "%s: %s\n", layer.describe().c_str(), what.c_str());
  std::abort();
}

/// Mostly small, sometimes large, and, if allowed, now and then anything at all.
Index draw(FuzzedDataProvider& data, Index least, Index usual, bool wild) {
  const auto kind = data.ConsumeIntegral<std::uint8_t>();
  if (kind < 224) return least + kind % (usual - least + 1);
  if (kind < 248 || !wild) return data.ConsumeIntegralInRange<Index>(least, 40 * usual);
  const auto near = data.PickValueInArray<Index>(
      {0, Index{1} << 31, Index{1} << 40, dwconv::detail::kMaxSize, PTRDIFF_MAX - 2, PTRDIFF_MIN + 2});
  return near + data.ConsumeIntegralInRange<Index>(-2, 2);
}

dwconv::Activation draw_activation(FuzzedDataProvider& data) {
  using dwconv::Activation;
  const auto bound = [&] {
    return data.PickValueInArray<float>({-1.5F, 0, 0.25F, 6, INFINITY, -INFINITY, NAN});
  };
  const Activation clamp{Activation::Kind::clamp, bound(), bound()};
  return data.PickValueInArray({Activation::none(), Activation::relu6(), Activation::hard_swish(), clamp});
}

Layer draw_layer(FuzzedDataProvider& data) {
  Layer layer;
  layer.kind = data.PickValueInArray({Kind::depthwise, Kind::separable, Kind::dense});
  layer.x = {draw(data, 1, 2, false), draw(data, 1, 70, false), draw(data, 1, 20, false),
             draw(data, 1, 40, false)};
  layer.kernel = {draw(data, 1, 7, false), draw(data, 1, 7, false)};
  layer.outputs = draw(data, 1, 70, false);
  if (data.ConsumeBool())
    (layer.kind == Kind::dense ? layer.groups : layer.multiplier) = draw(data, 1, 8, false);
  if (layer.kind == Kind::dense) layer.x.c *= layer.groups;
  auto& [stride, dilation, padding, activation] = layer.params;
  stride = {draw(data, 1, 4, true), draw(data, 1, 4, true)};
  dilation = {draw(data, 1, 2, true), draw(data, 1, 2, true)};
  padding = {dwconv::Padding::Mode::sides, draw(data, 0, 6, true), draw(data, 0, 6, true),
             draw(data, 0, 6, true), draw(data, 0, 6, true)};
  padding = data.PickValueInArray(
      {padding, dwconv::Padding::valid(), dwconv::Padding::same(), dwconv::Padding::same_lower()});
  activation = draw_activation(data);
  layer.pointwise_activation = draw_activation(data);
  return layer;
}

support::Placement draw_placement(FuzzedDataProvider& data, Layout layout) {
  support::Placement placement{layout, data.ConsumeBool()};
  const auto gap = [&] { return data.PickValueInArray<Index>({0, 0, 1, 3, 16}); };
  if (data.ConsumeBool())
    placement = {layout, placement.at_end, {0, gap(), gap(), gap()}, data.ConsumeBool(), data.ConsumeBool()};
  return placement;
}

/// Whether the layer is right and its tensors are of a size that a test can hold.
bool is_runnable(const Layer& layer) {
  if (!layer.valid()) return false;
  const dwconv::Shape y = layer.first_output().value();
  const Index each = layer.weight().c * layer.kernel.h * layer.kernel.w +
                     (layer.kind == Kind::separable ? layer.outputs : 0);
  return capped_product(dwconv::detail::volume(y), each + 4) <= 1000000;
}

/// y is of one element, which is the wrong size if nothing else is wrong.
template <class T>
void check_refused(const Layer& layer, Layout layout, support::Random& random) {
  const support::GuardedTensor<T> x(layer.x, {layout});
  const support::GuardedTensor<T> y({1, 1, 1, 1}, {layout});
  support::GuardedStage<T> stage(layer, {}, true);
  Layer first = layer;
  if (first.kind == Kind::separable) first.kind = Kind::depthwise;
  try {
    const support::AnyConv<T> conv(
        {first, layout, x.view(), y.view(), stage.draw(first, {1, 0}, random), {}});
    expect(!conv.run(x.view(), y.view(), support::GuardedBytes(conv.workspace_size(layer.x))), layer,
           "was not refused");
  } catch (const std::invalid_argument& refusal) {
    expect(std::string(refusal.what()).find(": ") != std::string::npos, layer,
           "the refusal names no argument");
  }
  expect(y.pages().all_poison(), layer, "a refused call wrote to y");
}

void check_gemm(support::Trial<float>& trial) {
  const support::Operands<float>& given = trial.operands();
  const Layer& layer = given.layer;
  const auto conv = dwconv::Im2colConv2d<float>::create(trial.weight(), trial.bias(), layer.params,
                                                        given.layout, layer.groups);
  support::require(conv->run(trial.x(), trial.y(), support::GuardedBytes(conv->workspace_size(layer.x))));
  const float bound = 0x1p-19F * static_cast<float>(layer.weight().c * layer.kernel.h * layer.kernel.w + 1);
  const std::string fault = trial.fault([=](float a, float b) { return a == b || std::abs(a - b) <= bound; });
  expect(fault.empty(), layer, "GEMM: " + fault);
}

template <class T>
void check(FuzzedDataProvider& data) {
  const Layout layout = data.PickValueInArray({Layout::nchw, Layout::nhwc});
  const Layer layer = draw_layer(data);
  const support::Placement x = draw_placement(data, layout);
  const support::Placement y = draw_placement(data, layout);
  support::Random random(data.ConsumeIntegral<std::uint32_t>());
  if (support::element_count(layer.x) + support::element_count(layer.weight()) > 100000) return;
  if (!is_runnable(layer)) {
    if (!layer.valid() || support::element_count(layer.first_output().value()) > 1)
      check_refused<T>(layer, layout, random);
    return;
  }
  support::Trial<T> trial(layer, x, y, random);
  std::string fault;
  try {
    fault = support::exercise(trial, random);
  } catch (const std::exception& refusal) {
    // What the shapes alone do not show: a bad second activation, what int8 does not take, or offsets that
    // overflow.
    const std::string text = refusal.what();
    const bool for_int8 = dwconv::detail::kIsQuantized<T> && text.find("int8") != std::string::npos;
    expect(for_int8 || text.rfind("activation: the clamp", 0) == 0 ||
               text.find("overflows") != std::string::npos,
           layer, text);
    return;
  }
  expect(fault.empty(), layer, fault);
  if constexpr (std::is_same_v<T, float>) {
    if (layer.kind == Kind::dense) check_gemm(trial);
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  FuzzedDataProvider data(bytes, size);
  data.PickValueInArray({check<float>, check<dwconv::half>, check<dwconv::bfloat16>, check<std::int8_t>})(
      data);
  return 0;
}
