// The tensors of one timed layer. All are dense, and weights are in PyTorch's order.
#pragma once

#include <cmath>
#include <cstddef>
#include <vector>

#include "buffer.hpp"
#include "support/data.hpp"
#include "support/operands.hpp"

namespace bench {

using support::Kind;
using support::Operands;

/// Owns a stage's arrays. Its outputs are about as large as its inputs.
template <class T>
class StageData {
 public:
  support::Stage<T> draw(const support::Layer& layer, support::Random& random) {
    weight_.resize(support::element_count(layer.weight()));
    bias_.resize(static_cast<std::size_t>(layer.channels()));
    random.fill(weight_);
    random.fill(bias_);
    support::Stage<T> stage{dense(weight_.data(), layer.weight(), dwconv::Layout::nchw), bias_, {}};
    const float gain = 1 / std::sqrt(static_cast<float>(weight_.size()) / static_cast<float>(bias_.size()));
    if constexpr (dwconv::detail::kIsQuantized<T>) {
      // oneDNN gets its easiest case: no zero points, and weights that it can halve without loss.
      for (T& weight : weight_) weight = static_cast<T>(weight & ~1);
      for (std::size_t c = 0; c < bias_.size(); ++c)
        scales_.push_back(gain / static_cast<float>(100 + c % 50));
      stage.quantization = {{1.0F, 0}, scales_, {1.0F, 0}, dwconv::Rounding::float32};
    } else {
      for (T& weight : weight_) weight = weight * gain;
    }
    return stage;
  }

 private:
  std::vector<T> weight_;
  std::vector<dwconv::detail::BiasOf<T>> bias_;
  std::vector<float> scales_;
};

template <class T>
struct LayerData {
  LayerData(const support::Layer& layer, dwconv::Layout layout, std::size_t offset)
      : x(support::element_count(layer.x), offset),
        y(support::element_count(layer.y()), offset),
        between(layer.kind == Kind::separable ? support::element_count(layer.depthwise_half().y()) : 0,
                offset),
        operands{layer, layout, dense(x.data(), layer.x, layout), dense(y.data(), layer.y(), layout),
                 {},    {}} {
    support::Random random(1);
    random.fill(x);
    if constexpr (dwconv::detail::kIsQuantized<T>) {
      for (T& value : x) value = static_cast<T>(value & 127);  // so that oneDNN may also take it as unsigned
    }
    operands.first = first.draw(layer, random);
    if (layer.kind != Kind::separable) return;
    operands.pointwise = pointwise.draw(layer.pointwise_half(), random);
    const dwconv::TensorView<T> middle = dense(between.data(), layer.depthwise_half().y(), layout);
    halves = {operands.depthwise_half(middle), operands.pointwise_half(middle)};
  }

  void set_rounding(dwconv::Rounding rounding) {
    operands.first.quantization.rounding = operands.pointwise.quantization.rounding = rounding;
    for (Operands<T>& half : halves) half.first.quantization.rounding = rounding;
  }

  Buffer<T> x, y, between;
  StageData<T> first, pointwise;
  Operands<T> operands;
  std::vector<Operands<T>> halves;  ///< of a separable block
};

}  // namespace bench
