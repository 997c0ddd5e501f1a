// Random layers and placements for the tests. Draws are made inside braces, where, unlike in a call, every
// compiler makes them in the same order.
#pragma once

#include "support/data.hpp"
#include "support/guarded.hpp"
#include "support/layer.hpp"

namespace support {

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

/// A layer of any kind that the element type can run.
template <class T>
Layer random_layer(Random& random, Kind kind, Index most_multiply_adds) {
  constexpr bool kQuantized = dwconv::detail::kIsQuantized<T>;
  const auto allowed = [](dwconv::Activation activation) {
    return kQuantized && activation.kind == dwconv::Activation::Kind::hard_swish ? dwconv::Activation::relu6()
                                                                                 : activation;
  };
  for (;;) {
    Layer layer = random_layer(random, kind == Kind::depthwise ? most_multiply_adds : most_multiply_adds / 4);
    layer.kind = kind;
    layer.params.activation = allowed(layer.params.activation);
    if (kind == Kind::depthwise) return layer;
    layer.outputs = random.one_in(2) ? random.between(1, 72) : random.log_between(1, 300);
    layer.pointwise_activation = allowed(random_activation(random));
    if (kind == Kind::dense) {
      layer.multiplier = 1;
      if (kQuantized || random.one_in(3)) {
        layer.kernel = {1, 1};
        if (kQuantized || !random.one_in(4)) layer.params.padding = dwconv::Padding::valid();
      }
      if (!kQuantized && random.one_in(3)) layer.groups = random.log_between(2, 12);
      layer.x.c = (layer.x.c + layer.groups - 1) / layer.groups * layer.groups;
      layer.outputs = (layer.outputs + layer.groups - 1) / layer.groups * layer.groups;
    }
    const dwconv::Shape last = kind == Kind::dense ? layer.weight() : layer.pointwise_half().weight();
    if (dwconv::detail::volume(layer.y()) * last.c * last.h * last.w <= most_multiply_adds) return layer;
  }
}

}  // namespace support
