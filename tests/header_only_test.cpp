// Built without dwconv::dispatch, so that the kernels are compiled here, for one size at a time.
#include <vector>

#include "dwconv/dwconv.hpp"
#include "support/catch.hpp"
#include "support/trial.hpp"

TEMPLATE_TEST_CASE_SIG("a call compiled for one kernel size", "[api]", ((int Kh, int Kw), Kh, Kw), (3, 3),
                       (2, 9)) {
  support::Random random(1);
  for (int i = 0; i < 400; ++i) {
    support::Layer layer = support::random_layer(random, 50000);
    layer.kernel = {Kh, Kw};
    if (!layer.valid()) continue;
    support::Trial<float> trial(layer, i % 2 == 0 ? dwconv::Layout::nchw : dwconv::Layout::nhwc, random);
    support::require(
        dwconv::depthwise_conv_2d<Kh, Kw>(trial.x(), trial.weight(), trial.bias(), trial.y(), layer.params));
    REQUIRE(trial.fault() == support::kNoFault);
  }

  const std::vector<float> ones(15, 1);
  float y = 0;
  const dwconv::Status status =
      dwconv::depthwise_conv_2d<Kh, Kw>(dwconv::nchw(ones.data(), 1, 1, 5, 3),
                                        dwconv::chw(ones.data(), 1, 5, 3), {}, dwconv::nchw(&y, 1, 1, 1, 1));
  CHECK(status.message() == "weight: the kernel is 5x3, but the call is compiled for " + std::to_string(Kh) +
                                "x" + std::to_string(Kw));
  CHECK(y == 0);
}
