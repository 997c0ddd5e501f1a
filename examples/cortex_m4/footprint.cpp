// A program with one operator in it, whose arguments the compiler cannot see. It is measured, not run.
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "board.hpp"
#include "dwconv/dwconv.hpp"

namespace {

enum class Footprint { nothing, int8_depthwise, int8_separable, float_depthwise };
constexpr Footprint kFootprint = Footprint::FOOTPRINT;

template <class T>
const T& unknown() {
  const T* pointer = nullptr;
  __asm__ volatile("" : "=r"(pointer));
  return *pointer;
}

template <class T>
bool run() {
  const auto& x = unknown<dwconv::TensorView<T>>();
  const auto& weight = unknown<dwconv::TensorView<T>>();
  const auto& y = unknown<dwconv::TensorView<T>>();
  const auto& bias = unknown<dwconv::Span<const std::conditional_t<sizeof(T) == 1, std::int32_t, T>>>();
  const auto& params = unknown<dwconv::Params>();
  const auto& quantization = unknown<dwconv::Quantization>();
  const auto& storage = unknown<dwconv::WeightStorage>();
  if constexpr (std::is_same_v<T, float>) {
    return dwconv::depthwise_conv_2d(x, weight, bias, y, params).ok();
  } else if constexpr (kFootprint == Footprint::int8_depthwise) {
    const auto conv =
        dwconv::DepthwiseConv2d<T>::create(weight, bias, params, dwconv::Layout::nhwc, quantization, storage);
    return conv && conv->run(x, y);
  } else {
    const auto block =
        dwconv::SeparableConv2d<T>::create(weight, bias, params, weight, bias, params.activation,
                                           dwconv::Layout::nhwc, quantization, quantization, storage);
    return block && block->run(x, y, unknown<dwconv::Span<std::byte>>(), unknown<dwconv::Band>());
  }
}

}  // namespace

bool board::program() {
  using T = std::conditional_t<kFootprint == Footprint::float_depthwise, float, std::int8_t>;
  return kFootprint == Footprint::nothing || run<T>();
}
