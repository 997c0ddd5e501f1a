// The arguments of one layer of any kind, and the reference and the prepared operator for them.
#pragma once

#include <cstddef>
#include <stdexcept>
#include <variant>
#include <vector>

#include "dwconv/dwconv.hpp"
#include "support/layer.hpp"

namespace support {

inline void require(const dwconv::Status& status) {
  if (!status.ok()) throw std::runtime_error(status.message());
}

template <class T>
struct Stage {
  dwconv::TensorView<T> weight;
  dwconv::Span<dwconv::detail::BiasOf<T>> bias;
  dwconv::detail::QuantizationOf<T> quantization;
};

template <class T>
struct Operands {
  Layer layer;
  dwconv::Layout layout;
  dwconv::TensorView<T> x, y;
  Stage<T> first, pointwise;  ///< only a separable block has the second

  /// The two halves of a separable block, with the given tensor between them.
  [[nodiscard]] Operands depthwise_half(const dwconv::TensorView<T>& middle) const {
    return {layer.depthwise_half(), layout, x, middle, first, {}};
  }
  [[nodiscard]] Operands pointwise_half(const dwconv::TensorView<T>& middle) const {
    return {layer.pointwise_half(), layout, middle, y, pointwise, {}};
  }
};

template <class T>
void run_reference(const Operands<T>& operands) {
  const auto one_stage = [](const Operands<T>& stage) {
    const auto& [layer, layout, x, y, first, unused] = stage;
    require(layer.kind == Kind::depthwise
                ? dwconv::reference::depthwise_conv_2d(x, first.weight, first.bias, y, layer.params,
                                                       first.quantization)
                : dwconv::reference::conv_2d(x, first.weight, first.bias, y, layer.params, layer.groups,
                                             first.quantization));
  };
  if (operands.layer.kind != Kind::separable) return one_stage(operands);
  const dwconv::Shape shape = operands.layer.depthwise_half().y();
  std::vector<T> middle(element_count(shape));
  one_stage(operands.depthwise_half(dense(middle.data(), shape, operands.layout)));
  one_stage(operands.pointwise_half(dense(middle.data(), shape, operands.layout)));
}

inline namespace DWCONV_TARGET {

template <class T>
class AnyConv {
  using Depthwise = dwconv::DepthwiseConv2d<T>;
  using Dense = dwconv::Conv2d<T>;
  using Separable = dwconv::SeparableConv2d<T>;
  using Variant = std::variant<Depthwise, Dense, Separable>;

 public:
  explicit AnyConv(const Operands<T>& operands, const dwconv::WeightStorage& storage = {})
      : conv_(create(operands, storage)) {}

  [[nodiscard]] static std::size_t storage_size(const Operands<T>& operands) {
    const dwconv::Shape& weight = operands.first.weight.shape();
    if (operands.layer.kind == Kind::depthwise) return Depthwise::storage_size(weight);
    if (operands.layer.kind == Kind::dense) return Dense::storage_size(weight, operands.layer.groups);
    return Separable::storage_size(weight, operands.pointwise.weight.shape());
  }

  [[nodiscard]] std::size_t workspace_size(const dwconv::Shape& x) const {
    if (const auto* conv = std::get_if<Dense>(&conv_)) return conv->workspace_size(x);
    if (const auto* conv = std::get_if<Separable>(&conv_)) return conv->workspace_size(x);
    return 0;
  }

  template <class Work = dwconv::Part>
  dwconv::Status run(const dwconv::TensorView<T>& x, const dwconv::TensorView<T>& y,
                     dwconv::Span<std::byte> workspace, Work&& work = {}) const {
    if (const auto* conv = std::get_if<Dense>(&conv_)) return conv->run(x, y, workspace, work);
    if (const auto* conv = std::get_if<Separable>(&conv_)) return conv->run(x, y, workspace, work);
    return std::get<Depthwise>(conv_).run(x, y, work);
  }

 private:
  static Variant create(const Operands<T>& operands, const dwconv::WeightStorage& storage) {
    const Layer& layer = operands.layer;
    const Stage<T>& first = operands.first;
    const Stage<T>& second = operands.pointwise;
    const auto one_stage = [&](const auto&... quantization) -> Variant {
      if (layer.kind == Kind::depthwise) {
        return Depthwise::create(first.weight, first.bias, layer.params, operands.layout, quantization...,
                                 storage)
            .value();
      }
      return Dense::create(first.weight, first.bias, layer.params, operands.layout, layer.groups,
                           quantization..., storage)
          .value();
    };
    const auto two_stages = [&](const auto&... quantization) -> Variant {
      return Separable::create(first.weight, first.bias, layer.params, second.weight, second.bias,
                               layer.pointwise_activation, operands.layout, quantization..., storage)
          .value();
    };
    if constexpr (dwconv::detail::kIsQuantized<T>) {
      return layer.kind == Kind::separable ? two_stages(first.quantization, second.quantization)
                                           : one_stage(first.quantization);
    } else {
      return layer.kind == Kind::separable ? two_stages() : one_stage();
    }
  }

  Variant conv_;
};

}  // namespace DWCONV_TARGET
}  // namespace support
