// The convolutional body of MobileNetV1 at 224x224, with its blocks fused and as two operators each.
//
//   mobilenet              seeded weights and image
//   mobilenet FILE         those of pytorch/check_mobilenet.py, and a comparison with its result
#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdio>
#include <exception>
#include <fstream>
#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>
#include <xsimd/xsimd.hpp>

#include "dwconv/dwconv.hpp"
#include "support/data.hpp"
#include "support/operands.hpp"
#include "support/stopwatch.hpp"

namespace {

using dwconv::Index;
using dwconv::Shape;
using support::element_count;

constexpr dwconv::Layout kLayout = dwconv::Layout::nhwc;
constexpr Shape kImage{1, 3, 224, 224};
constexpr struct {
  Index outputs, stride;
} kBlocks[] = {{64, 1},  {128, 2}, {128, 1}, {256, 2}, {256, 1},  {512, 2}, {512, 1},
               {512, 1}, {512, 1}, {512, 1}, {512, 1}, {1024, 2}, {1024, 1}};

/// Floats from a file, or else seeded ones.
class Source {
 public:
  explicit Source(const char* path) : from_file_(path != nullptr) {
    if (from_file_) file_.open(path, std::ios::binary);
  }

  std::vector<float> take(std::size_t count, float seeded_spread) {
    std::vector<float> values(count);
    if (!from_file_) {
      for (float& value : values) value = seeded_spread * random_.normal();
    } else if (!file_.read(reinterpret_cast<char*>(values.data()), static_cast<std::streamsize>(count * 4))) {
      throw std::runtime_error("the file is missing or too short");
    }
    return values;
  }

 private:
  bool from_file_;
  std::ifstream file_;
  support::Random random_{1};
};

struct Weights {
  Weights(Source& source, const Shape& of_weight)
      : shape(of_weight),
        values(source.take(element_count(shape),
                           std::sqrt(2.0F / static_cast<float>(shape.c * shape.h * shape.w)))),
        bias(source.take(static_cast<std::size_t>(shape.n), 0.1F)) {}

  [[nodiscard]] dwconv::TensorView<const float> view() const {
    return dense(values.data(), shape, dwconv::Layout::nchw);
  }

  Shape shape;
  std::vector<float> values, bias;
};

/// Operators in a row. Tensors take turns at the two ends of one arena, which then needs room for only the
/// largest pair of an input and its output.
class Network {
 public:
  template <class Conv>
  void add(std::size_t block, dwconv::Result<Conv> made, std::size_t weight_bytes) {
    const auto conv = std::make_shared<Conv>(std::move(made).value());
    const Shape x = steps_.empty() ? kImage : steps_.back().y;
    const Shape y = conv->output_shape(x).value();
    steps_.push_back(
        {block, x, y, [conv](auto from, auto to, auto workspace) { return conv->run(from, to, workspace); }});
    arena_.resize(std::max(arena_.size(), element_count(x) + element_count(y)));
    workspace_.resize(std::max(workspace_.size(), conv->workspace_size(x)));
    weight_bytes_ += weight_bytes;
  }

  /// Times each step on its real input, and then the whole. Gives the last tensor.
  std::vector<float> run(const std::vector<float>& image) {
    seconds.assign(std::size(kBlocks) + 1, 0);
    const auto pass = [&](bool timed) {
      std::copy(image.begin(), image.end(), arena_.begin());
      for (std::size_t i = 0; i < steps_.size(); ++i) {
        const Step& step = steps_[i];
        const auto call = [&] {
          support::require(step.run(tensor(i, step.x), tensor(i + 1, step.y), workspace_));
        };
        timed ? static_cast<void>(seconds[step.block] += support::median_seconds(call)) : call();
      }
    };
    pass(true);
    seconds.push_back(support::median_seconds([&] { pass(false); }));
    const float* const result = tensor(steps_.size(), steps_.back().y).data();
    return {result, result + element_count(steps_.back().y)};
  }

  void print_memory(const char* name) const {
    const std::size_t tensors = arena_.size() * sizeof(float);
    std::printf("%-8s %9zu %9zu %9zu %9zu\n", name, tensors / 1024, workspace_.size() / 1024,
                weight_bytes_ / 1024, (tensors + workspace_.size() + weight_bytes_) / 1024);
  }

  std::vector<double> seconds;  ///< of the stem, each block, and the whole

 private:
  using View = dwconv::TensorView<float>;
  struct Step {
    std::size_t block;
    Shape x, y;
    std::function<dwconv::Status(View, View, dwconv::Span<std::byte>)> run;
  };

  View tensor(std::size_t index, const Shape& shape) {
    return dense(arena_.data() + (index % 2 == 0 ? 0 : arena_.size() - element_count(shape)), shape, kLayout);
  }

  std::vector<Step> steps_;
  std::vector<float, xsimd::aligned_allocator<float, 64>> arena_;
  std::vector<std::byte> workspace_;
  std::size_t weight_bytes_ = 0;
};

dwconv::Params params_of(Index stride, Index padding) {
  dwconv::Params params;
  params.stride = {stride, stride};
  params.padding = dwconv::Padding::symmetric(padding, padding);
  params.activation = dwconv::Activation::relu6();
  return params;
}

void add_conv(Network& network, std::size_t block, const Weights& weights, Index stride, Index groups = 1) {
  using Conv = dwconv::Conv2d<float>;
  network.add(
      block,
      Conv::create(weights.view(), weights.bias, params_of(stride, weights.shape.h / 2), kLayout, groups),
      Conv::storage_size(weights.shape, groups));
}

void build(Source& source, Network& fused, Network& unfused) {
  using Block = dwconv::SeparableConv2d<float>;
  Index channels = 32;
  const Weights stem(source, {channels, kImage.c, 3, 3});
  add_conv(fused, 0, stem, 2);
  add_conv(unfused, 0, stem, 2);
  std::size_t block = 1;
  for (const auto& [outputs, stride] : kBlocks) {
    const Weights depthwise(source, {channels, 1, 3, 3});
    const Weights pointwise(source, {outputs, channels, 1, 1});
    fused.add(block,
              Block::create(depthwise.view(), depthwise.bias, params_of(stride, 1), pointwise.view(),
                            pointwise.bias, dwconv::Activation::relu6(), kLayout),
              Block::storage_size(depthwise.shape, pointwise.shape));
    add_conv(unfused, block, depthwise, stride, channels);
    add_conv(unfused, block++, pointwise, 1);
    channels = outputs;
  }
}

}  // namespace

int main(int argc, char** argv) try {
  Source source(argc > 1 ? argv[1] : nullptr);
  Network fused;
  Network unfused;
  build(source, fused, unfused);
  const std::vector<float> image = source.take(element_count(kImage), 1);
  const std::vector<float> result = fused.run(image);
  if (result != unfused.run(image)) throw std::runtime_error("fused and unfused differ");

  std::printf("Microseconds, on %s\n%-8s %9s %9s\n", dwconv::active_isa(), "block", "fused", "unfused");
  for (std::size_t i = 0; i < fused.seconds.size(); ++i) {
    const std::string name = i == 0 ? "stem" : i > std::size(kBlocks) ? "whole" : std::to_string(i);
    std::printf("%-8s %9.0f %9.0f\n", name.c_str(), 1e6 * fused.seconds[i], 1e6 * unfused.seconds[i]);
  }
  std::printf("\n%-8s %9s %9s %9s %9s\n", "KiB", "tensors", "workspace", "weights", "peak");
  fused.print_memory("fused");
  unfused.print_memory("unfused");
  if (argc == 1) return 0;

  const std::vector<float> expected = source.take(result.size(), 0);
  float difference = 0;
  for (std::size_t i = 0; i < result.size(); ++i) {
    if (const float own = std::abs(result[i] - expected[i]); !(own <= difference)) difference = own;
  }
  const float largest = *std::max_element(expected.begin(), expected.end());
  std::printf("\nLargest difference from PyTorch: %.3g, among outputs of up to %.3g\n", difference, largest);
  return largest > 0 && difference <= 1e-4F * largest ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "mobilenet: %s\n", error.what());
  return 1;
}
