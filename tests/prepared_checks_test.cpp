// What the dense and separable operators refuse, beyond what they share with depthwise, and bands.
#include <cstddef>
#include <string>
#include <vector>

#include "dwconv/eigen/gemm_conv.hpp"
#include "support/catch.hpp"
#include "support/operands.hpp"

namespace {

using dwconv::Index;
using dwconv::Layout;
using dwconv::nchw;

const std::vector<float> kOnes(1000, 1);

struct Tensors {
  std::vector<float> memory = std::vector<float>(200000, 7);
  dwconv::TensorView<float> x = nchw(memory.data(), 1, 4, 5, 5);
  dwconv::TensorView<float> y = nchw(memory.data() + 100, 1, 6, 3, 3);
  dwconv::Span<std::byte> workspace{reinterpret_cast<std::byte*>(memory.data() + 200),
                                    4 * (memory.size() - 200)};

  [[nodiscard]] std::string refusal(const dwconv::Status& status) const {
    CHECK(memory == std::vector<float>(memory.size(), 7));
    return status.message();
  }
};

template <class Conv>
void check_run_refusals(const Conv& conv) {
  const Tensors t;
  const std::size_t size = conv.workspace_size(t.x.shape());
  CHECK(conv.output_shape(t.x.shape()).value() == t.y.shape());
  CHECK(t.refusal(conv.run(t.x, t.y, {t.workspace.data(), size - 1})) ==
        "workspace: has " + std::to_string(size - 1) + " bytes, but " + std::to_string(size) + " are needed");
  CHECK(t.refusal(conv.run(t.x, t.y, {nullptr, size})) == "workspace: data is null");
  CHECK(t.refusal(conv.run(t.x, t.y, {t.workspace.data() - 300, size})) == "workspace: overlaps y");
  CHECK(t.refusal(conv.run(t.x, t.y, {t.workspace.data() - 800, size})) == "workspace: overlaps x");
  CHECK(t.refusal(conv.run(t.x, t.y.channels(0, 4), t.workspace)) ==
        "y: the output has 4 channels, expected 6");
  CHECK(t.refusal(conv.run(t.x.channels(0, 3), t.y, t.workspace)).find("3 channels") != std::string::npos);
  CHECK(t.refusal(conv.run(t.x, nchw(t.x.data() + 99, 1, 6, 3, 3), t.workspace)) ==
        "y: the output overlaps x");
  CHECK(t.refusal(conv.run(dwconv::nhwc(t.x.data(), 1, 5, 5, 4), dwconv::nhwc(t.y.data(), 1, 3, 3, 6),
                           t.workspace))
            .find("must be NCHW") != std::string::npos);
  CHECK(t.refusal(conv.run(t.x, t.y, t.workspace, dwconv::Part{2, 2})).rfind("part:", 0) == 0);
  CHECK(t.refusal(conv.run(nchw(t.x.data(), 0, 4, 5, 5), nchw(t.y.data(), 0, 6, 3, 3), {})) == "ok");
}

dwconv::Result<dwconv::SeparableConv2d<float>> block_with(const dwconv::Shape& pointwise,
                                                          dwconv::Span<const float> bias = {}) {
  return dwconv::SeparableConv2d<float>::create(dwconv::chw(kOnes.data(), 4, 3, 3), {}, {},
                                                dense(kOnes.data(), pointwise, Layout::nchw), bias,
                                                dwconv::Activation::none(), Layout::nchw);
}

}  // namespace

TEMPLATE_TEST_CASE("dense operators refuse bad arguments", "[checks]", dwconv::Conv2d<float>,
                   dwconv::Im2colConv2d<float>) {
  const auto weight = nchw(kOnes.data(), 6, 2, 3, 3);
  const auto refusal = [](const auto& result) { return result.status().message(); };
  CHECK(refusal(TestType::create(weight, {}, {}, Layout::nchw, 4)) ==
        "groups: is 4, but must be a positive divisor of the 6 output channels");
  CHECK(refusal(TestType::create(weight, {}, {}, Layout::nchw, 0)).rfind("groups: is 0", 0) == 0);
  CHECK(refusal(TestType::create(weight, {kOnes.data(), 2}, {}, Layout::nchw)) ==
        "bias: has 2 elements, but there are 6 output channels");
  CHECK(refusal(TestType::create(nchw(kOnes.data(), 0, 2, 3, 3), {}, {}, Layout::nchw)) ==
        "weight: has no output channels");
  CHECK(refusal(TestType::create(nchw<const float>(nullptr, 6, 2, 3, 3), {}, {}, Layout::nchw)) ==
        "weight: data is null");
  CHECK(refusal(TestType::create(weight, {}, {}, Layout::nchw, 2, dwconv::WeightStorage::in_place())) ==
        "storage: only int8 weights can be read in place");
  std::vector<std::byte> storage(TestType::storage_size(weight.shape(), 2) - 1);
  CHECK(TestType::create(weight, {}, {}, Layout::nchw, 2, storage).status().code() ==
        dwconv::StatusCode::buffer_too_small);
  CHECK(TestType::storage_size(weight.shape(), 4) == 0);
  check_run_refusals(TestType::create(weight, {}, {}, Layout::nchw, 2).value());
}

TEST_CASE("a separable block refuses bad arguments", "[checks]") {
  CHECK(block_with({6, 5, 1, 1}).status().message() ==
        "pw_weight: is 1x1 on 5 input channels, but must be 1x1 on 4");
  CHECK(block_with({6, 4, 1, 3}).status().message() ==
        "pw_weight: is 1x3 on 4 input channels, but must be 1x1 on 4");
  CHECK(block_with({6, 4, 1, 1}, {kOnes.data(), 4}).status().message() ==
        "pw_bias: has 4 elements, but there are 6 output channels");
  check_run_refusals(block_with({6, 4, 1, 1}).value());
}

TEST_CASE("a band of x must hold the rows that its band of y reads", "[checks]") {
  dwconv::Params params;
  params.stride = {2, 2};
  params.padding = dwconv::Padding::same();
  const auto rows = [&](Index first, Index count) {
    const dwconv::Rows needed = dwconv::input_rows(224, 3, params, {first, count}).value();
    return std::pair(needed.first, needed.count);
  };
  CHECK(rows(0, 1) == std::pair<Index, Index>(0, 3));
  CHECK(rows(10, 2) == std::pair<Index, Index>(20, 5));
  CHECK(rows(111, 1) == std::pair<Index, Index>(222, 2));
  CHECK(dwconv::input_rows(224, 3, params, {111, 2}).status().message() ==
        "band: 2 rows from row 111 are not all among the 112 of y");

  const Tensors t;
  const auto run = [&](const dwconv::Band& band) {
    return t.refusal(dwconv::depthwise_conv_2d(t.x, dwconv::chw(kOnes.data(), 4, 3, 3), {},
                                               nchw(t.y.data(), 1, 4, 2, 3), params, band));
  };
  CHECK(run({224, 21, 10}) == "band: x has 5 rows from row 21, but y needs 5 from row 20");
  CHECK(run({224, 19, 10}) == "band: x has 5 rows from row 19, but y needs 5 from row 20");
  CHECK(run({224, 220, 110}) == "band: 5 rows from row 220 are not all among the 224 of x");
  CHECK(run({224, 0, -1}) == "band: 2 rows from row -1 are not all among the 112 of y");
}
