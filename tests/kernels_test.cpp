// Every kernel in the list, on every instruction set that this processor has, against the reference.
#include <limits>
#include <map>
#include <string>
#include <vector>

#include "dwconv/depthwise.hpp"
#include "dwconv/dispatch/isa.hpp"
#include "support/catch.hpp"
#include "support/seed.hpp"
#include "support/trial.hpp"

namespace {

using dwconv::bfloat16;
using dwconv::half;
using dwconv::Index;
using dwconv::Layout;
using support::Layer;
using support::seeded;
using support::Trial;
namespace detail = dwconv::detail;

constexpr Layout kLayouts[] = {Layout::nchw, Layout::nhwc};

template <class T>
class AllKernels {
 public:
  AllKernels() {
    backends_["scalar"] = &dwconv::dispatch::backends_for<dwconv::dispatch::Level::scalar, T>().depthwise;
    const auto isas = dwconv::dispatch::all();
    for (const auto* isa = isas.data(); isa <= &dwconv::dispatch::active(); ++isa)
      backends_[isa->name] = &isa->template backends<T>().depthwise;
  }

  /// Runs each kernel that accepts the trial: whole on the caller's weights, and in parts on packed ones.
  void check(Trial<T>& trial, Index parts = 3) {
    detail::Problem<T> problem;
    detail::Filter<T> given;
    support::require(detail::make_depthwise_call<T>(trial.x(), trial.weight(), trial.bias(), trial.y(),
                                                    trial.params(), trial.operands().first.quantization,
                                                    nullptr, problem, given));
    for (const auto& [isa, backend] : backends_) {
      const support::GuardedTensor<detail::Sum<T>> storage(
          {1, 1, 1, backend->packer.size(given.weight.shape(), 1)}, {Layout::nchw, true});
      detail::Filter<T> packed = given;
      backend->packer.pack(packed, storage.view().data());
      for (const auto* kernel = backend->kernels; kernel != backend->kernels + backend->kernel_count;
           ++kernel) {
        if (!kernel->accepts(problem)) continue;
        INFO(isa << ' ' << kernel->name);
        ++runs_[kernel->name];
        kernel->run(problem, given);
        REQUIRE(trial.fault() == support::kNoFault);

        // Last to first, so that a part which writes past its end spoils one that is done.
        for (Index index = parts - 1; index >= 0; --index) {
          const detail::Box box =
              detail::box_of({index, parts}, trial.y().shape(), problem.layout, backend->lanes);
          if (box.empty()) continue;
          const detail::Problem<T> part = detail::narrowed(problem, box);
          (kernel->accepts(part) ? *kernel : backend->kernels[backend->kernel_count - 1]).run(part, packed);
        }
        REQUIRE(trial.fault() == support::kNoFault);
      }
    }
  }

  /// In both layouts, dense, against the page before and the page after.
  void check_dense(const Layer& layer, support::Random& random) {
    for (const Layout layout : kLayouts) {
      for (const bool at_end : {false, true}) {
        Trial<T> trial(layer, {layout, at_end}, {layout, at_end}, random);
        check(trial);
      }
    }
  }

  void require_each_ran() {
    const detail::DepthwiseBackend<T>& backend = *backends_.begin()->second;
    for (Index i = 0; i < backend.kernel_count; ++i) {
      INFO(backend.kernels[i].name);
      REQUIRE(runs_[backend.kernels[i].name] >= 5);
    }
  }

 private:
  std::map<std::string, const detail::DepthwiseBackend<T>*> backends_;
  std::map<std::string, int> runs_;
};

Layer layer_of(const std::string& numbers) { return support::parse_layer("", numbers); }

}  // namespace

TEMPLATE_TEST_CASE("kernels equal the reference on random shapes", "[kernels]", float, half, bfloat16,
                   std::int8_t) {
  AllKernels<TestType> kernels;
  support::Random random = seeded(sizeof(TestType));
  for (int i = 0; i < 1500; ++i) {
    Trial<TestType> trial(
        support::random_layer<TestType>(random, support::Kind::depthwise, i % 30 < 2 ? 3000000 : 100000),
        kLayouts[i % 2], random);
    kernels.check(trial, random.between(1, 9));
  }
  kernels.require_each_ran();
}

TEMPLATE_TEST_CASE("kernels equal the reference on shapes that broke other libraries", "[kernels]", float,
                   half, bfloat16, std::int8_t) {
  AllKernels<TestType> kernels;
  support::Random random = seeded(10);
  const std::vector<Layer> layers = support::read_layers(DWCONV_SOURCE_DIR "/tests/edge_cases.csv");
  REQUIRE(layers.size() == 18);
  for (const Layer& layer : layers) kernels.check_dense(layer, random);
}

TEMPLATE_TEST_CASE("kernels equal the reference at the limits of the range and of the arena", "[kernels]",
                   float, half, bfloat16, std::int8_t) {
  AllKernels<TestType> kernels;
  support::Random random = seeded(11);
  for (const char* numbers : {
           "256,3,8,8,1,3,3,1,1,1,1,1,1,1,1",          // the largest batch
           "1,2051,4,4,1,5,5,1,1,1,1,2,2,2,2",         // more weights than the arena holds
           "1,7000,1,2,1,1,1,1,1,1,1,0,0,0,0",         // the same for a 1x1 kernel
           "1,1,256,256,1,3,3,1,1,1,1,1,1,1,1",        // the largest plane
           "1,2,256,256,1,16,16,4,4,16,16,8,8,8,8",    // every setting at its largest
           "1,17,12,12,1,31,31,1,1,1,1,15,15,15,15",   // kernel rows in chunks
           "1,3,4,4,1,130,130,1,1,1,1,64,64,65,65",    // more taps than the arena holds
           "1,2,1,3030,1,1,4000,1,1,1,1,0,500,0,480",  // one kernel row in chunks
           "1,18,1,90,1,1,77,1,2,1,1,0,70,0,70",       // a row longer than a mask of columns
           "1,65,2,200,1,1,64,1,3,1,1,0,0,0,0",        // the longest line of int8 taps, in three phases
           "1,2,3,5000,1,3,3,1,1,1,2400,1,7,1,7",      // a window wider than the arena
           "1,17,3,3,1,3,3,900,1000,1,1,2000,2001,2000,2000"  // windows far apart and far outside
       }) {
    Layer layer = layer_of(numbers);
    if (sizeof(TestType) > 1) layer.params.activation = support::random_activation(random);
    kernels.check_dense(layer, random);
  }
}

TEMPLATE_TEST_CASE("kernels equal the reference at every small width", "[kernels]", float, half, bfloat16,
                   std::int8_t) {
  AllKernels<TestType> kernels;
  support::Random random = seeded(12);
  for (const Index size : {1, 2, 3, 4, 5, 7, 9}) {
    for (const Index stride : {1, 2}) {
      for (Index width = 1; width <= 35 * stride; ++width) {
        Layer layer{"", {1, random.pick<Index>({3, 17}), random.between(1, 7), width}, 1, {size, size}, {}};
        layer.params.stride = {stride, stride};
        layer.params.padding = dwconv::Padding::symmetric(size / 2, size / 2);
        for (const Layout layout : kLayouts) {
          Trial<TestType> trial(layer, {layout, random.one_in(2)}, {layout, random.one_in(2)}, random);
          kernels.check(trial, 2);
        }
      }
    }
  }
}

TEMPLATE_TEST_CASE("kernels equal the reference on extreme values", "[kernels]", float, half, bfloat16) {
  constexpr float kInf = std::numeric_limits<float>::infinity();
  constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
  AllKernels<TestType> kernels;
  support::Random random = seeded(13);
  const auto sprinkle = [&](const dwconv::TensorView<TestType>& view, Index rarity) {
    support::for_each_index(view.shape(), [&](Index n, Index c, Index h, Index w) {
      if (random.one_in(rarity))
        view(n, c, h, w) =
            random.pick({kInf, -kInf, kNan, 0.0F, -0.0F, 65504.0F, -65504.0F, 6e-8F, 3e38F, 1e-40F});
    });
  };
  for (int i = 0; i < 300; ++i) {
    Trial<TestType> trial(support::random_layer(random, 60000), kLayouts[i % 2], random);
    sprinkle(trial.x(), 40);
    if (i % 3 == 0) sprinkle(trial.weight(), 30);
    if (i % 5 == 0) sprinkle(detail::as_view(trial.bias()), 4);
    kernels.check(trial);
  }
}

TEMPLATE_TEST_CASE("kernels round and fuse exactly", "[kernels][exact]", float, half, bfloat16) {
  // A 1x1 kernel on random bits: every exponent, subnormals, overflow, and in the 16-bit types many ties.
  AllKernels<TestType> kernels;
  support::Random random = seeded(14);
  Trial<TestType> trial(layer_of("1,64,32,32,1,1,1,1,1,1,1,0,0,0,0"), {Layout::nhwc}, {Layout::nhwc}, random);
  Index counter = 0;
  support::for_each_index(trial.x().shape(), [&](Index n, Index c, Index h, Index w) {
    const Index bits = sizeof(TestType) == 2 ? counter++ * 40503 : random.between(0, 0x7fffffff) * 2;
    std::memcpy(static_cast<void*>(trial.x().at(n, c, h, w)), &bits, sizeof(TestType));
  });
  kernels.check(trial);
}

TEST_CASE("a multiply-add is rounded once where rounding through double would differ", "[kernels][exact]") {
  // The product is 2^-24 - 2^-70, and the bias is odd. In double the sum is a tie, which then rounds up.
  AllKernels<float> kernels;
  support::Random random(1);
  Trial<float> trial(layer_of("1,1,1,1,1,1,1,1,1,1,1,0,0,0,0"), {}, {}, random);
  REQUIRE(trial.bias().size() == 1);
  *trial.x().data() = 0x1.000002p0F;
  *trial.weight().data() = 0x1.fffffcp-25F;
  *trial.bias().data() = 0x1.000002p0F;
  support::require(dwconv::reference::depthwise_conv_2d(trial.x(), trial.weight(), trial.bias(), trial.y()));
  REQUIRE(*trial.y().data() == 0x1.000002p0F);
  kernels.check(trial);
}

TEMPLATE_TEST_CASE("kernels equal the reference at every extent and padding", "[.][sweep]", float, half,
                   bfloat16, std::int8_t) {
  AllKernels<TestType> kernels;
  support::Random random = seeded(15);
  const auto check = [&](Index dwconv::Shape::*axis, Index extent, Index kernel, Index dilation, Index before,
                         Index after) {
    Layer layer{"",
                {1, random.pick<Index>({1, 3, 9, 17}), random.between(1, 4), random.between(1, 4)},
                1,
                {kernel, kernel},
                {}};
    layer.x.*axis = extent;
    const Index stride = random.between(1, 2);
    const Index usual = kernel / 2 * dilation;
    layer.params.stride = {stride, stride};
    layer.params.dilation = {dilation, dilation};
    layer.params.padding = axis == &dwconv::Shape::h ? dwconv::Padding::sides(before, usual, after, usual)
                                                     : dwconv::Padding::sides(usual, before, usual, after);
    for (const Layout layout : kLayouts) {
      if (!layer.valid()) continue;
      Trial<TestType> trial(layer, {layout, random.one_in(2)}, {layout, random.one_in(2)}, random);
      kernels.check(trial, 2);
    }
  };
  constexpr Index kPastTwoVectors = 2 * detail::kMostLanes + 3;
  for (const auto& [kernel, dilation] : {std::pair<Index, Index>{2, 1}, {3, 1}, {3, 2}, {5, 1}}) {
    const Index beyond = (kernel - 1) * dilation + 2;
    support::for_each_index({1, 1, beyond + 1, beyond + 1}, [&, size = kernel, spread = dilation](
                                                                Index, Index, Index before, Index after) {
      for (Index extent = 1; extent <= kPastTwoVectors * (sizeof(TestType) == 1 ? 4 : 1); ++extent) {
        check(&dwconv::Shape::c, extent, size, spread, before, after);
        if (extent > kPastTwoVectors) continue;
        check(&dwconv::Shape::h, extent, size, spread, before, after);
        check(&dwconv::Shape::w, extent, size, spread, before, after);
      }
    });
  }
}
