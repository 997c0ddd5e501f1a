// A layer inside an engine: prepared once, run on the engine's own threads, and written straight into a
// channel slice of a larger tensor, so that the concatenation after it costs nothing.
#include <cstdio>
#include <dwconv/dwconv.hpp>
#include <exception>
#include <future>
#include <vector>

namespace {

/// Stands for whatever the engine has. Any callable of this form will do, and concurrency() is optional.
struct EngineThreads {
  [[nodiscard]] static int concurrency() { return 2; }

  template <class Function>
  void operator()(dwconv::Index count, const Function& function) const {
    std::vector<std::future<void>> others;  // each waits when it is destroyed
    for (dwconv::Index index = 1; index < count; ++index)
      others.push_back(std::async(std::launch::async, function, index));
    function(0);
  }
};

}  // namespace

int main() try {
  constexpr dwconv::Index kSide = 56;
  constexpr dwconv::Index kChannels = 48;

  // When the model is loaded. The weights are in TFLite's layout, and are not needed afterwards.
  const std::vector<float> weight(9 * kChannels, 0.5F);
  const std::vector<float> bias(kChannels, 0.25F);
  dwconv::Params params;
  params.padding = dwconv::Padding::same();
  params.activation = dwconv::Activation::relu6();
  const auto layer = dwconv::DepthwiseConv2d<float>::create(dwconv::nhwc(weight.data(), 1, 3, 3, kChannels),
                                                            bias, params, dwconv::Layout::nhwc)
                         .value();

  // For each request. As in GhostNet, the second half of the channels is computed from the first.
  std::vector<float> memory(kSide * kSide * 2 * kChannels, 1.0F);
  const auto joined = dwconv::nhwc(memory.data(), 1, kSide, kSide, 2 * kChannels);
  const dwconv::Status status =
      layer.run(joined.channels(0, kChannels), joined.channels(kChannels, kChannels), EngineThreads{});
  if (!status.ok()) {
    std::fprintf(stderr, "%s\n", status.message().c_str());
    return 1;
  }
  std::printf("input %g, corner %g, middle %g\n", joined(0, 0, 0, 0), joined(0, kChannels, 0, 0),
              joined(0, kChannels, 30, 30));
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
