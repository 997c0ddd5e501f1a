// One layer, as the tests, the benchmark and the examples describe it.
#pragma once

#include <algorithm>
#include <cstddef>
#include <fstream>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

#include "dwconv/core/filter.hpp"
#include "dwconv/core/shapes.hpp"

namespace support {

using dwconv::Index;

inline std::size_t element_count(const dwconv::Shape& shape) {
  return static_cast<std::size_t>(dwconv::detail::volume(shape));
}

enum class Kind { depthwise, separable, dense };

struct Layer {
  std::string name;
  dwconv::Shape x{};
  Index multiplier = 1;
  dwconv::Size2d kernel{};
  dwconv::Params params;
  Kind kind = Kind::depthwise;
  Index outputs = 0;  ///< of a separable or dense layer
  Index groups = 1;   ///< of a dense one
  dwconv::Activation pointwise_activation = dwconv::Activation::none();

  /// Those that the first stage makes.
  [[nodiscard]] Index channels() const { return kind == Kind::dense ? outputs : x.c * multiplier; }
  [[nodiscard]] dwconv::Shape weight() const {
    return {channels(), kind == Kind::dense && groups > 0 ? x.c / groups : 1, kernel.h, kernel.w};
  }
  [[nodiscard]] dwconv::Result<dwconv::Shape> first_output() const {
    return kind == Kind::dense ? dwconv::output_shape(x, weight(), params, groups)
                               : dwconv::output_shape(x, weight(), params);
  }
  [[nodiscard]] bool valid() const { return first_output().ok(); }
  [[nodiscard]] dwconv::Shape y() const {
    dwconv::Shape shape = first_output().value();
    if (kind == Kind::separable) shape.c = outputs;
    return shape;
  }

  [[nodiscard]] Layer depthwise_half() const { return {name, x, multiplier, kernel, params}; }
  [[nodiscard]] Layer pointwise_half() const {
    Layer half{name, first_output().value(), 1, {1, 1}, {}, Kind::dense, outputs};
    half.params.activation = pointwise_activation;
    return half;
  }

  /// For example "1x32x112x112_k3x3_s2x2_p1.1.1.1".
  [[nodiscard]] std::string describe() const {
    std::ostringstream text;
    const auto& [stride, dilation, pad, activation] = params;
    text << x.n << 'x' << x.c << 'x' << x.h << 'x' << x.w << "_k" << kernel.h << 'x' << kernel.w;
    if (multiplier != 1) text << "_m" << multiplier;
    if (stride.h != 1 || stride.w != 1) text << "_s" << stride.h << 'x' << stride.w;
    if (dilation.h != 1 || dilation.w != 1) text << "_d" << dilation.h << 'x' << dilation.w;
    text << "_p" << pad.top << '.' << pad.left << '.' << pad.bottom << '.' << pad.right;
    if (kind != Kind::depthwise) text << "_to" << outputs;
    if (groups != 1) text << "_g" << groups;
    return text.str();
  }
};

constexpr const char* kLayerFields =
    "n,c,h,w,multiplier,kernel_h,kernel_w,stride_h,stride_w,dilation_h,dilation_w,pad_top,pad_left,pad_"
    "bottom,pad_right[,outputs[,groups]]";

/// From the numbers that kLayerFields names: with outputs a separable block, and with groups too a dense
/// layer. Throws if they do not make a valid layer.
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
  const bool complete = static_cast<bool>(in);
  const auto more = [&in] { return in && !in.eof() && !(in >> std::ws).eof(); };
  if (more() && in >> layer.outputs) layer.kind = Kind::separable;
  if (more() && in >> layer.groups) layer.kind = Kind::dense;
  if (!complete || !in || more()) {
    throw std::invalid_argument("'" + original + "' is not the 15 to 17 integers " + kLayerFields);
  }
  static_cast<void>(layer.kind == Kind::separable ? layer.pointwise_half().y() : layer.y());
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
