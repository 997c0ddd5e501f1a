// Firmware that runs int8 and float layers, checks each against the reference, and counts what each costs.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "board.hpp"
#include "dwconv/dwconv.hpp"

namespace {

using board::Cost;
using board::print;
using dwconv::Index;
using dwconv::Layout;
using dwconv::Shape;
using dwconv::Span;
using dwconv::TensorView;
using std::int32_t;
using std::int8_t;

/// All the memory there is, handed out in order, and taken back before each layer.
alignas(8) std::byte pool[160 * 1024];
std::size_t pool_used = 0;
bool all_good = true;

void require(bool condition, const char* what) {
  if (condition) return;
  print("\nFAILED: ");
  print(what);
  print("\n");
  all_good = false;
}

std::uint32_t hash(Index number) {
  std::uint32_t bits = static_cast<std::uint32_t>(number) * 0x9e3779b1U;
  bits = (bits ^ bits >> 15) * 0x85ebca6bU;
  return bits ^ bits >> 13;
}

/// Random values from `low` on, below `low + spread`.
template <class T>
Span<T> take(Index count, int32_t low = -128, std::uint32_t spread = 256) {
  auto* const values = reinterpret_cast<T*>(pool + pool_used);
  for (Index i = 0; i < count; ++i) {
    values[i] = static_cast<T>(low + static_cast<int32_t>(hash(static_cast<Index>(pool_used) + i) % spread));
  }
  pool_used += (static_cast<std::size_t>(count) * sizeof(T) + 7) / 8 * 8;
  return {values, static_cast<std::size_t>(count)};
}

template <class T>
TensorView<T> take(const Shape& shape) {
  return dense(take<T>(shape.n * shape.c * shape.h * shape.w).data(), shape, Layout::nhwc);
}

template <class T>
bool equal(const TensorView<T>& a, const TensorView<T>& b) {
  return std::equal(a.data(), a.data() + a.shape().h * a.strides().h, b.data());
}

/// Weights in TFLite's order, with the settings of the CMSIS-NN counts.
struct Stage {
  Stage(const Shape& of_weight, Index outputs, int32_t input_zero_point)
      : weight(take<int8_t>(of_weight)),
        bias(take<int32_t>(outputs, -5000, 10000)),
        quantization(dwconv::FixedPoint{input_zero_point, take<int32_t>(outputs, 1 << 30, 1U << 30),
                                        take<int32_t>(outputs, -11, 4), 5, -100, 120}) {}

  TensorView<const int8_t> weight;
  Span<int32_t> bias;
  dwconv::Quantization quantization;
};

dwconv::Params same(Index stride) {
  dwconv::Params params;
  params.stride = {stride, stride};
  params.padding = dwconv::Padding::same();
  return params;
}

void report(const char* name, const Cost& cost, std::uint32_t cmsis, std::uint32_t most_instructions) {
  print(name, -34);
  print(cost.instructions, 12);
  print(cost.stack, 7);
  if (cmsis != 0) {
    const std::uint32_t hundredths = cmsis * 100 / cost.instructions;
    print(cmsis, 10);
    print(hundredths / 100, 4);
    print(hundredths % 100 < 10 ? ".0" : ".");
    print(hundredths % 100);
  }
  print("\n");
  require(cost.stack <= 1024, "more than 1 KiB of stack");
  require(cost.instructions <= most_instructions, "too many instructions");
}

struct Layer {
  const char* name;
  Index height, width, channels, kernel, stride, outputs;
  std::uint32_t cmsis;
};

constexpr Layer kLayers[] = {
    {"3x3, 48x48x8", 48, 48, 8, 3, 1, 8, 1499483},
    {"3x3 stride 2, 48x48x16", 48, 48, 16, 3, 2, 16, 696635},
    {"3x3, 24x24x32", 24, 24, 32, 3, 1, 32, 1322699},
    {"3x3, 12x12x64", 12, 12, 64, 3, 1, 64, 632627},
    {"3x3, 6x6x128", 6, 6, 128, 3, 1, 128, 298103},
    {"3x3, 3x3x256", 3, 3, 256, 3, 1, 256, 134477},
    {"3x3, 25x5x64", 25, 5, 64, 3, 1, 64, 535593},
    {"5x5, 20x20x48", 20, 20, 48, 5, 1, 48, 4361161},
    {"3x3 stride 2, times 8, 96x96x1", 96, 96, 1, 3, 2, 8, 1734087},
    {"1x1 to 32, 24x24x32", 24, 24, 32, 1, 1, 32, 1520593},
};

/// With the weights read in place, as from flash.
void run_layer(const Layer& layer) {
  pool_used = 0;
  const bool pointwise = layer.kernel == 1;
  const dwconv::Params params = same(layer.stride);
  const Stage stage(pointwise ? Shape{layer.outputs, layer.channels, 1, 1}
                              : Shape{1, layer.outputs, layer.kernel, layer.kernel},
                    layer.outputs, -3);
  const TensorView<const int8_t> x = take<int8_t>({1, layer.channels, layer.height, layer.width});
  const Shape shape{1, layer.outputs, layer.height / layer.stride, layer.width / layer.stride};
  const auto y = take<int8_t>(shape);
  const auto expected = take<int8_t>(shape);
  bool ok = false;
  Cost cost;
  if (pointwise) {
    const auto conv = dwconv::Conv2d<int8_t>::create(stage.weight, stage.bias, params, Layout::nhwc, 1,
                                                     stage.quantization, dwconv::WeightStorage::in_place());
    const auto workspace = take<std::byte>(static_cast<Index>(conv->workspace_size(x.shape())));
    board::measure(cost, [&] { ok = conv->run(x, y, workspace).ok(); });
    ok = ok &&
         dwconv::reference::conv_2d(x, stage.weight, stage.bias, expected, params, 1, stage.quantization);
  } else {
    board::measure(cost, [&] {
      ok = dwconv::depthwise_conv_2d(x, stage.weight, stage.bias, y, params, stage.quantization).ok();
    });
    ok = ok && dwconv::reference::depthwise_conv_2d(x, stage.weight, stage.bias, expected, params,
                                                    stage.quantization);
  }
  report(layer.name, cost, layer.cmsis, layer.cmsis);
  require(ok && equal(y, expected), "the result differs from the reference's");
}

/// 3x3 stride 2 on 224x224x3, then 1x1 to 32 channels. The output is twice the RAM, so it goes by in bands.
void run_stem() {
  constexpr Index kSide = 224;
  constexpr Index kBandRows = 2;
  pool_used = 0;
  const dwconv::Params params = same(2);
  const Stage depthwise({1, 3, 3, 3}, 3, -3);
  const Stage pointwise({32, 3, 1, 1}, 32, depthwise.quantization.fixed.output_zero_point);
  const auto block = dwconv::SeparableConv2d<int8_t>::create(
      depthwise.weight, depthwise.bias, params, pointwise.weight, pointwise.bias, dwconv::Activation::none(),
      Layout::nhwc, depthwise.quantization, pointwise.quantization, dwconv::WeightStorage::in_place());
  const Span<std::byte> workspace =
      take<std::byte>(static_cast<Index>(block->workspace_size({1, 3, kSide, kSide})));
  const auto x_room = take<int8_t>({1, 3, 2 * kBandRows + 1, kSide});
  const auto y = take<int8_t>({1, 32, kBandRows, kSide / 2});
  const auto middle = take<int8_t>({1, 3, kBandRows, kSide / 2});
  const auto expected = take<int8_t>(y.shape());

  Cost cost;
  bool ok = true;
  for (Index row = 0; row < kSide / 2; row += kBandRows) {
    const dwconv::Rows rows = dwconv::input_rows(kSide, 3, params, {row, kBandRows}).value();
    const auto x = dwconv::nhwc(x_room.data(), 1, rows.count, kSide, 3);
    for (Index i = 0; i < rows.count * kSide * 3; ++i)
      x.data()[i] = static_cast<int8_t>(hash(rows.first * kSide * 3 + i));
    const dwconv::Band band{kSide, rows.first, row};
    board::measure(cost, [&] { ok = ok && block->run(x, y, workspace, band); });

    dwconv::Params of_band = params;
    of_band.padding = dwconv::Padding::sides(0, 0, 2 * kBandRows + 1 - rows.count, 1);
    ok = ok &&
         dwconv::reference::depthwise_conv_2d(x, depthwise.weight, depthwise.bias, middle, of_band,
                                              depthwise.quantization) &&
         dwconv::reference::conv_2d(middle, pointwise.weight, pointwise.bias, expected, {}, 1,
                                    pointwise.quantization) &&
         equal(y, expected);
  }
  report("stem block, 224x224x3 to 32", cost, 22403966, 11200000);
  require(ok, "the result differs from the reference's");

  const auto working = static_cast<std::uint32_t>(workspace.size() + sizeof block + cost.stack);
  print("\nRAM of the stem block, in bytes\nworkspace, operator and stack: ");
  print(working);
  print("\nbands of x and y: ");
  print(static_cast<std::uint32_t>(x_room.strides().n + y.strides().n));
  print("\n");
  require(working <= 4096, "more than 4 KB of working memory");
}

void run_float() {
  pool_used = 0;
  const dwconv::Params params = same(1);
  const Shape shape{1, 16, 24, 24};
  const auto x = take<float>(shape);
  const auto y = take<float>(shape);
  const auto expected = take<float>(shape);
  const TensorView<const float> weight = take<float>({1, 16, 3, 3});
  const auto bias = take<float>(16);
  std::transform(x.data(), x.data() + x.strides().n, x.data(), [](float value) { return value / 7; });
  bool ok = false;
  Cost cost;
  board::measure(cost, [&] { ok = dwconv::depthwise_conv_2d(x, weight, bias, y, params).ok(); });
  report("float 3x3, 24x24x16", cost, 0, UINT32_MAX);
  require(ok && dwconv::reference::depthwise_conv_2d(x, weight, bias, expected, params) && equal(y, expected),
          "the result differs from the reference's");
}

/// Small layers of many kinds, in each rounding mode, since no other test reaches the DSP instructions.
void check_variety() {
  Cost cost;
  for (Index i = 0; i < 300; ++i) {
    pool_used = static_cast<std::size_t>(8 * i);
    const auto draw = [i](Index salt, Index most) {
      return 1 + static_cast<Index>(hash(16 * i + salt) >> 8) % most;
    };
    const Shape shape{1, draw(0, 9), draw(1, 7), draw(2, 7)};
    const Index channels = shape.c * (i % 4 == 0 ? draw(3, 5) : 1);
    const Index outputs = draw(4, 6);
    const dwconv::Params params = same(draw(5, 2));
    Stage depthwise({1, channels, draw(6, 4), draw(7, 4)}, channels,
                    static_cast<int32_t>(draw(8, 256) - 129));
    Stage pointwise({outputs, channels, 1, 1}, outputs, 5);
    const float scale = i % 8 < 6 ? 0.003F : 0.7F;
    const auto rounding = static_cast<dwconv::Rounding>(i % 3);
    depthwise.quantization.rounding =
        i % 5 == 0 ? dwconv::Rounding::single_rounding : dwconv::Rounding::double_rounding;
    if (i % 2 == 0)
      depthwise.quantization = {
          {1.0F, depthwise.quantization.fixed.input_zero_point}, {&scale, 1}, {1.0F, 5}, rounding};
    pointwise.quantization = {{1.0F, 5}, {&scale, 1}, {1.0F, -7}, rounding};

    using Block = dwconv::SeparableConv2d<int8_t>;
    const auto storage = take<std::byte>(
        static_cast<Index>(Block::storage_size(depthwise.weight.shape(), pointwise.weight.shape())));
    const auto block =
        Block::create(depthwise.weight, depthwise.bias, params, pointwise.weight, pointwise.bias,
                      dwconv::Activation::none(), Layout::nhwc, depthwise.quantization,
                      pointwise.quantization, i % 7 < 4 ? storage : dwconv::WeightStorage::in_place());
    const TensorView<const int8_t> x = take<int8_t>(shape);
    const auto y = take<int8_t>(block->output_shape(shape).value());
    const auto middle = take<int8_t>({1, channels, y.shape().h, y.shape().w});
    const auto expected = take<int8_t>(y.shape());
    const auto workspace = take<std::byte>(static_cast<Index>(block->workspace_size(shape)));
    bool ok = false;
    board::measure(cost, [&] {
      ok = block->run(x, y, workspace, dwconv::Part{0, 2}) && block->run(x, y, workspace, dwconv::Part{1, 2});
    });
    board::measure(cost, [&] {
      ok = ok && dwconv::depthwise_conv_2d(x, depthwise.weight, depthwise.bias, middle, params,
                                           depthwise.quantization);
    });
    ok = ok &&
         dwconv::reference::conv_2d(middle, pointwise.weight, pointwise.bias, expected, {}, 1,
                                    pointwise.quantization) &&
         equal(y, expected);
    require(ok &&
                dwconv::reference::depthwise_conv_2d(x, depthwise.weight, depthwise.bias, middle, params,
                                                     depthwise.quantization) &&
                dwconv::reference::conv_2d(middle, pointwise.weight, pointwise.bias, expected, {}, 1,
                                           pointwise.quantization) &&
                equal(y, expected),
            "a small block differs from the reference");
  }
  report("300 small blocks", cost, 0, UINT32_MAX);
}

}  // namespace

bool board::program() {
  Cost known;
  measure(known, [] { __asm__ volatile("movw r0, #50000\n 1: subs r0, #1\n bne 1b" : : : "r0", "cc"); });
  require(known.instructions - 100000 < 20, "the timer does not count instructions");

  print("Layer                             instructions  stack  CMSIS-NN  ratio\n");
  for (const Layer& layer : kLayers) run_layer(layer);
  run_float();
  check_variety();
  run_stem();
  print(all_good ? "\nEvery result equals the reference's.\n" : "\nFAILED\n");
  return all_good;
}
