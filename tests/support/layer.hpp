// One depthwise layer, as the tests, the benchmark and the examples describe it.
#pragma once

#include <algorithm>
#include <cstddef>
#include <fstream>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

#include "dwconv/core/depthwise_problem.hpp"

namespace support {

using dwconv::Index;

inline std::size_t element_count(const dwconv::Shape& shape) {
  return static_cast<std::size_t>(shape.n * shape.c * shape.h * shape.w);
}

struct Layer {
  std::string name;
  dwconv::Shape x{};
  Index multiplier = 1;
  dwconv::Size2d kernel{};
  dwconv::Params params;

  [[nodiscard]] Index channels() const { return x.c * multiplier; }
  [[nodiscard]] dwconv::Shape weight() const { return {channels(), 1, kernel.h, kernel.w}; }
  [[nodiscard]] bool valid() const { return dwconv::output_shape(x, weight(), params).ok(); }
  [[nodiscard]] dwconv::Shape y() const { return dwconv::output_shape(x, weight(), params).value(); }

  /// For example "1x32x112x112_k3x3_s2x2_p1.1.1.1".
  [[nodiscard]] std::string describe() const {
    std::ostringstream text;
    const auto& [stride, dilation, pad, activation] = params;
    text << x.n << 'x' << x.c << 'x' << x.h << 'x' << x.w << "_k" << kernel.h << 'x' << kernel.w;
    if (multiplier != 1) text << "_m" << multiplier;
    if (stride.h != 1 || stride.w != 1) text << "_s" << stride.h << 'x' << stride.w;
    if (dilation.h != 1 || dilation.w != 1) text << "_d" << dilation.h << 'x' << dilation.w;
    text << "_p" << pad.top << '.' << pad.left << '.' << pad.bottom << '.' << pad.right;
    return text.str();
  }
};

constexpr const char* kLayerFields =
    "n,c,h,w,multiplier,kernel_h,kernel_w,stride_h,stride_w,dilation_h,dilation_w,pad_top,pad_left,pad_"
    "bottom,pad_right";

/// From the numbers that kLayerFields names. Throws if they do not make a valid layer.
inline Layer parse_layer(const std::string& name, std::string numbers) {
  const std::string original = numbers;
  std::replace(numbers.begin(), numbers.end(), ',', ' ');
  std::istringstream in(numbers);
  Layer layer;
  layer.name = name;
  auto& [stride, dilation, pad, activation] = layer.params;
  in >> layer.x.n >> layer.x.c >> layer.x.h >> layer.x.w >> layer.multiplier >> layer.kernel.h >>
      layer.kernel.w >> stride.h >> stride.w >> dilation.h >> dilation.w >> pad.top >> pad.left >>
      pad.bottom >> pad.right;
  if (std::string extra; !in || in >> extra) {
    throw std::invalid_argument("'" + original + "' is not the 15 integers " + kLayerFields);
  }
  static_cast<void>(layer.y());
  return layer;
}

/// From a file whose columns are suite, name and kLayerFields, under one line of headings.
inline std::vector<Layer> read_layers(const std::string& path) {
  std::ifstream file(path);
  std::string line;
  if (!std::getline(file, line)) throw std::invalid_argument("cannot read " + path);
  std::vector<Layer> layers;
  while (std::getline(file, line)) {
    if (line.find_first_not_of(" \r") == std::string::npos) continue;
    const std::size_t name = line.find(',') + 1;
    const std::size_t numbers = line.find(',', name) + 1;
    layers.push_back(parse_layer(line.substr(name, numbers - name - 1), line.substr(numbers)));
  }
  return layers;
}

}  // namespace support
