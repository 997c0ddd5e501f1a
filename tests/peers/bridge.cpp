// The int8 operators behind a C function, for test_peers.py.
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <vector>

#include "support/operands.hpp"

struct StageArguments {
  std::int8_t* weight;
  std::int32_t *bias, *multipliers, *shifts;  ///< without multipliers, the scales count
  float* scales;
  std::int64_t scale_count, input_zero_point, output_zero_point, low, high;
  double input_scale, output_scale, least, most;
};

namespace {

support::Stage<std::int8_t> stage_of(const StageArguments& given, const support::Layer& layer,
                                     dwconv::Rounding rounding) {
  const auto int32 = [](std::int64_t value) { return static_cast<std::int32_t>(value); };
  const auto count = static_cast<std::size_t>(given.scale_count);
  const dwconv::Shape shape =
      layer.kind == support::Kind::dense ? layer.weight() : dwconv::detail::filter_shape(layer.weight());
  support::Stage<std::int8_t> stage{dense(given.weight, shape, dwconv::Layout::nhwc), {}, {}};
  if (given.bias != nullptr) stage.bias = {given.bias, static_cast<std::size_t>(layer.channels())};
  const std::int32_t input = int32(given.input_zero_point);
  const std::int32_t output = int32(given.output_zero_point);
  if (given.multipliers != nullptr) {
    stage.quantization = {{input,
                           {given.multipliers, count},
                           {given.shifts, count},
                           output,
                           int32(given.low),
                           int32(given.high)},
                          rounding};
  } else {
    stage.quantization = {{static_cast<float>(given.input_scale), input},
                          {given.scales, count},
                          {static_cast<float>(given.output_scale), output},
                          rounding};
  }
  return stage;
}

dwconv::Activation activation_of(const StageArguments& given) {
  return given.multipliers != nullptr
             ? dwconv::Activation::none()
             : dwconv::Activation::clamp(static_cast<float>(given.least), static_cast<float>(given.most));
}

}  // namespace

/// `numbers` is a layer as the benchmark takes it; `same` replaces its padding. Gives the size of y, or 0.
extern "C" std::size_t run_layer(const char* numbers, bool same, int rounding, bool in_place,
                                 const StageArguments* stages, std::int8_t* x, std::int8_t* y,
                                 std::size_t room) try {
  support::Layer layer = support::parse_layer("", numbers);
  if (same) layer.params.padding = dwconv::Padding::same();
  layer.params.activation = activation_of(stages[0]);
  const auto mode = static_cast<dwconv::Rounding>(rounding);
  constexpr auto kLayout = dwconv::Layout::nhwc;
  support::Operands<std::int8_t> operands{layer,
                                          kLayout,
                                          dense(x, layer.x, kLayout),
                                          dense(y, layer.y(), kLayout),
                                          stage_of(stages[0], layer, mode),
                                          {}};
  if (layer.kind == support::Kind::separable) {
    operands.layer.pointwise_activation = activation_of(stages[1]);
    operands.pointwise = stage_of(stages[1], layer.pointwise_half(), mode);
  }
  if (support::element_count(layer.y()) > room) return 0;
  const support::AnyConv<std::int8_t> conv(
      operands, in_place ? dwconv::WeightStorage::in_place() : dwconv::WeightStorage());
  std::vector<std::byte> workspace(conv.workspace_size(layer.x));
  support::require(conv.run(operands.x, operands.y, workspace));
  return support::element_count(layer.y());
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 0;
}
