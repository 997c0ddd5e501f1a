// One layer with seeded data in guarded memory, and what the reference makes of it.
#pragma once

#include <cstring>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

#include "dwconv/reference/depthwise.hpp"
#include "support/data.hpp"
#include "support/guarded.hpp"
#include "support/layer.hpp"

namespace support {

constexpr const char* kNoFault = "";

inline void require(const dwconv::Status& status) {
  if (!status.ok()) throw std::runtime_error(status.message());
}

/// Dense two times in three, which is when kernels take the most liberties.
inline Placement random_placement(Random& random, dwconv::Layout layout) {
  Placement placement{layout, random.one_in(2)};
  if (random.one_in(3)) {
    const auto gap = [&] { return random.pick<Index>({0, 0, 1, 5}); };
    placement.gaps = {0, gap(), gap(), gap()};
    placement.reversed = random.one_in(4);
  }
  return placement;
}

inline dwconv::Activation random_activation(Random& random) {
  using dwconv::Activation;
  return random.pick({Activation::none(), Activation::none(), Activation::relu(),
                      Activation::clamp(-0.7F, 1.3F), Activation::hard_swish()});
}

template <class T>
class Trial {
 public:
  Trial(const Layer& layer, dwconv::Layout layout, Random& random)
      : Trial{layer, random_placement(random, layout), random_placement(random, layout), random} {}

  Trial(const Layer& layer, const Placement& x, const Placement& y, Random& random)
      : Trial(layer, x, y,
              random_placement(random, random.pick({dwconv::Layout::nchw, dwconv::Layout::nhwc})), random) {}

  [[nodiscard]] const dwconv::TensorView<T>& x() const { return x_.view(); }
  [[nodiscard]] const dwconv::TensorView<T>& weight() const { return weight_.view(); }
  [[nodiscard]] const dwconv::TensorView<T>& y() const { return y_.view(); }
  [[nodiscard]] dwconv::Span<T> bias() const {
    return {bias_.view().data(), has_bias_ ? element_count(bias_.view().shape()) : 0};
  }
  [[nodiscard]] const dwconv::Params& params() const { return layer_.params; }

  /// Empty if y equals the reference's and nothing around it was written. Poisons y again for the next run.
  std::string fault() {
    if (expected_.empty()) {
      expected_.resize(element_count(y().shape()));
      require(dwconv::reference::depthwise_conv_2d(x(), weight(), bias(), expected(), params()));
    }
    std::string found;
    const dwconv::TensorView<T> golden = expected();
    for_each_index(y().shape(), [&](Index n, Index c, Index h, Index w) {
      if (!same_value(y()(n, c, h, w), golden(n, c, h, w)) && found.empty()) {
        std::ostringstream text;
        text << std::hexfloat << "y(" << n << ", " << c << ", " << h << ", " << w << ") is "
             << static_cast<float>(y()(n, c, h, w)) << ", not " << static_cast<float>(golden(n, c, h, w));
        found = text.str();
      }
      std::memset(static_cast<void*>(y().at(n, c, h, w)), kPoison, sizeof(T));
    });
    if (found.empty() && !y_.pages().all_poison()) found = "memory outside y was written";
    return found.empty() ? found
                         : layer_.describe() + " " + kTypeName<T> + " " + layout_name(layout_) + ": " + found;
  }

 private:
  Trial(const Layer& layer, const Placement& x, const Placement& y, const Placement& weight, Random& random)
      : layer_(layer),
        layout_(x.layout),
        has_bias_(!random.one_in(4)),
        x_(layer.x, x),
        y_(layer.y(), y),
        weight_(weight.layout == dwconv::Layout::nchw
                    ? layer.weight()
                    : dwconv::Shape{1, layer.channels(), layer.kernel.h, layer.kernel.w},
                weight),
        bias_({1, 1, 1, layer.channels()}, {dwconv::Layout::nchw, weight.at_end}) {
    for (const auto& view : {x_.view(), weight_.view(), bias_.view()}) {
      for_each_index(view.shape(),
                     [&](Index n, Index c, Index h, Index w) { view(n, c, h, w) = random.normal(); });
    }
  }

  dwconv::TensorView<T> expected() { return dwconv::dense(expected_.data(), y().shape(), layout_); }

  Layer layer_;
  dwconv::Layout layout_;
  bool has_bias_;
  GuardedTensor<T> x_, y_, weight_, bias_;
  std::vector<T> expected_;
};

/// Random draws are made inside braces, where, unlike in a call, every compiler makes them in the same order.
/// From the specified range, each axis on its own, and small enough for the reference. Half are common kinds.
inline Layer random_layer(Random& random, Index most_multiply_adds) {
  for (;;) {
    Layer layer;
    auto& [stride, dilation, padding, activation] = layer.params;
    layer.x = {random.one_in(2) ? 1 : random.log_between(1, 256), random.log_between(1, 2048),
               random.log_between(1, 256), random.log_between(1, 256)};
    layer.multiplier = random.one_in(5) ? random.log_between(2, 17) : 1;
    activation = random_activation(random);
    const auto sometimes = [&](Index most) { return random.one_in(2) ? 1 : random.log_between(1, most); };
    if (random.one_in(2)) {
      const auto size = random.pick<Index>({1, 2, 3, 3, 3, 4, 5, 5, 7, 7});
      const Index step = random.between(1, 2);
      const Index spread = random.one_in(5) ? random.between(2, 3) : 1;
      const Index pad = random.pick<Index>({size / 2, size / 2, size / 2, 0, size - 1}) * spread;
      layer.kernel = {size, size};
      stride = {step, step};
      dilation = {spread, spread};
      padding = {dwconv::Padding::Mode::sides, random.one_in(5) ? 0 : pad, random.one_in(5) ? 0 : pad, pad,
                 pad};
    } else {
      layer.kernel = {random.between(1, 16), random.between(1, 16)};
      if (random.one_in(2)) layer.kernel = {random.between(1, 7), random.between(1, 7)};
      stride = {sometimes(4), sometimes(4)};
      dilation = {sometimes(16), sometimes(16)};
      padding = {dwconv::Padding::Mode::sides, random.between(0, 8), random.between(0, 8),
                 random.between(0, 8), random.between(0, 8)};
    }
    if (random.one_in(8)) padding = random.pick({dwconv::Padding::same(), dwconv::Padding::same_lower()});
    if (!layer.valid()) continue;
    const auto cost =
        element_count(layer.y()) * static_cast<std::size_t>(layer.kernel.h * layer.kernel.w + 4) +
        4 * element_count(layer.x);
    if (static_cast<Index>(cost) <= most_multiply_adds) return layer;
  }
}

}  // namespace support
