// Random layers of the same kinds as layers.csv, and in about its proportions, to show what tuning overfits.
#pragma once

#include <cstdint>
#include <vector>

#include "support/data.hpp"
#include "support/layer.hpp"

namespace bench {

inline support::Layer random_layer(support::Random& random, dwconv::Index kind) {
  using dwconv::Index;
  support::Layer layer;
  auto& [stride, dilation, padding, activation] = layer.params;
  const auto square = [](Index size) { return dwconv::Size2d{size, size}; };

  // A network halves its planes as it doubles its channels.
  const auto stage = random.pick<Index>({1, 2, 2, 4, 4, 8, 16});
  const Index side = stage * random.between(6, 10);
  layer.x = {1, 8 * random.between(32 / stage, 160 / stage), side, side};
  if (kind < 9) {
    layer.name = "mobile";
    layer.kernel = square(random.pick<Index>({3, 3, 5}));
    stride = square(stage > 1 && random.one_in(3) ? 2 : 1);
  } else if (kind < 12) {
    layer.name = "large_kernel";
    layer.x.c = 8 * random.between(1 + 12 / stage, 96 / stage);
    layer.kernel = square(random.pick<Index>({7, 7, 7, 9, 11, 13, stage < 16 ? 27 : 9}));
    if (random.one_in(4)) (random.one_in(2) ? layer.kernel.h : layer.kernel.w) = 1;
  } else if (kind < 16) {
    layer.name = "operator";
    const Index height = random.log_between(8, 140);
    layer.x = {random.between(1, 8), random.between(5, height > 40 ? 250 : 700), height,
               height + random.between(0, 6)};
    if (height < 12) layer.x = {random.between(16, 256), random.between(5, 64), height, height};
    layer.kernel = square(random.pick<Index>({1, 3, 3, 3, 3, 5, 5}));
    (random.one_in(2) ? stride : dilation) = square(random.pick<Index>({1, 1, 2}));
  } else if (kind < 18) {
    layer.name = "general";
    layer.x = {1, random.between(16, 320), random.between(24, 100), random.between(24, 100)};
    layer.kernel = {random.log_between(2, 16), random.log_between(2, 9)};
    if (random.one_in(3)) {
      dilation = square(random.between(2, 6));
    } else {
      stride = {random.between(1, 4), random.between(1, 4)};
    }
    if (random.one_in(4)) layer.multiplier = random.between(2, 4);
  } else if (kind < 19) {
    layer.name = "few_channels";
    layer.x = {1, random.between(1, 4), random.between(64, 720), random.between(64, 1280)};
    layer.kernel = square(random.pick<Index>({3, 3, 5, 7}));
    layer.multiplier = random.pick<Index>({1, 1, 1, 8});
    stride = square(random.between(1, 2));
  } else {
    layer.name = "one_dimensional";
    layer.x = {1, 64 * random.between(2, 32), 1, random.between(100, 1000)};
    layer.kernel = {1, random.pick<Index>({3, 4, 9, 15, 31})};
  }
  const dwconv::Size2d reach{(layer.kernel.h - 1) * dilation.h, (layer.kernel.w - 1) * dilation.w};
  padding = dwconv::Padding::sides(reach.h / 2, reach.w / 2, reach.h - reach.h / 2, reach.w - reach.w / 2);
  return layer;
}

inline std::vector<support::Layer> random_layers(std::uint64_t seed) {
  support::Random random(seed);
  std::vector<support::Layer> layers;
  for (dwconv::Index i = 0; i < 60; ++i) layers.push_back(random_layer(random, i / 3));
  return layers;
}

}  // namespace bench
