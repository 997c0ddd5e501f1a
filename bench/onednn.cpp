#include "onednn.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#ifdef DWCONV_BENCH_ONEDNN
#include <oneapi/dnnl/dnnl.hpp>
#endif

#include "dwconv/simd/vec.hpp"

namespace bench {

#ifdef DWCONV_BENCH_ONEDNN
namespace {

using dnnl::memory;
using dwconv::Index;
using Tag = memory::format_tag;
using Type = memory::data_type;

template <class T>
constexpr Type kType = std::is_same_v<T, float>          ? Type::f32
                       : std::is_same_v<T, dwconv::half> ? Type::f16
                       : std::is_same_v<T, std::int8_t>  ? Type::s8
                                                         : Type::bf16;

const dnnl::engine& engine() {
  static const dnnl::engine cpu(dnnl::engine::kind::cpu, 0);
  return cpu;
}

/// Primitives bound to their arguments. They run through the C interface, which spares oneDNN a map per call.
class Pipeline {
 public:
  void add(const dnnl::primitive& primitive, const std::vector<std::pair<int, memory>>& arguments) {
    Step step{primitive, {}};
    for (const auto& [role, argument] : arguments) {
      step.arguments.push_back({role, argument.get()});
      memories_.push_back(argument);
    }
    steps_.push_back(step);
  }

  void add_reorder(const memory& from, const memory& to) {
    if (from != to) add(dnnl::reorder(from, to), {{DNNL_ARG_FROM, from}, {DNNL_ARG_TO, to}});
  }

  void operator()() const {
    for (const Step& step : steps_) {
      dnnl::error::wrap_c_api(
          dnnl_primitive_execute(step.primitive.get(), stream_.get(), static_cast<int>(step.arguments.size()),
                                 step.arguments.data()),
          "oneDNN failed to run a primitive");
    }
  }

 private:
  struct Step {
    dnnl::primitive primitive;
    std::vector<dnnl_exec_arg_t> arguments;
  };
  dnnl::stream stream_{engine()};
  std::vector<Step> steps_;
  std::vector<memory> memories_;
};

struct Tensors {
  memory x, weight, bias, y;
  memory scales;  ///< of int8 weights
};

Pipeline bind(const dnnl::convolution_forward::primitive_desc& conv, const Tensors& user) {
  const auto as = [](const memory& given, const memory::desc& wanted) {
    return given.get_desc() == wanted ? given : memory(wanted, engine());
  };
  const Tensors own{as(user.x, conv.src_desc()),
                    as(user.weight, conv.weights_desc()),
                    as(user.bias, conv.bias_desc()),
                    as(user.y, conv.dst_desc()),
                    {}};
  Pipeline packing;
  packing.add_reorder(user.weight, own.weight);
  packing.add_reorder(user.bias, own.bias);
  packing();

  Pipeline pipeline;
  pipeline.add_reorder(user.x, own.x);
  std::vector<std::pair<int, memory>> arguments{
      {DNNL_ARG_SRC, own.x},
      {DNNL_ARG_WEIGHTS, own.weight},
      {DNNL_ARG_BIAS, own.bias},
      {DNNL_ARG_DST, own.y},
      {DNNL_ARG_SCRATCHPAD, memory(conv.scratchpad_desc(), engine())}};
  if (user.scales) arguments.emplace_back(DNNL_ARG_ATTR_SCALES | DNNL_ARG_WEIGHTS, user.scales);
  pipeline.add(dnnl::convolution_forward(conv), arguments);
  pipeline.add_reorder(own.y, user.y);
  return pipeline;
}

/// The first two implementations for each memory format, in the given type. Its reference loops are left out.
std::vector<Contender> variants_in(Type type, const support::Layer& layer, const Tensors& user) {
  const dwconv::Params& params = layer.params;
  dnnl::primitive_attr attributes;
  attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
  if (user.scales)
    attributes.set_scales_mask(DNNL_ARG_WEIGHTS, user.weight.get_desc().get_ndims() == 5 ? 3 : 1);
  const std::pair<Tag, const char*> formats[] = {{Tag::any, "any"},
                                                 {Tag::nChw16c, "nChw16c"},
                                                 {Tag::nChw8c, "nChw8c"},
                                                 {Tag::nhwc, "nhwc"},
                                                 {Tag::nchw, "nchw"}};
  std::vector<Contender> variants;
  for (const auto& [tag, tag_name] : formats) {
    dnnl::convolution_forward::primitive_desc conv(
        engine(), dnnl::prop_kind::forward_inference, dnnl::algorithm::convolution_direct,
        {user.x.get_desc().get_dims(), user.x.get_desc().get_data_type(), tag},
        {user.weight.get_desc().get_dims(), type, Tag::any},
        {user.bias.get_desc().get_dims(), Type::f32, Tag::x}, {user.y.get_desc().get_dims(), type, tag},
        {params.stride.h, params.stride.w},
        {params.dilation.h - 1, params.dilation.w - 1},  // it counts from 0
        {params.padding.top, params.padding.left}, {params.padding.bottom, params.padding.right}, attributes,
        true);
    for (int choice = 0; conv && choice < 2; ++choice) {
      const std::string implementation = conv.impl_info_str();
      if (implementation.rfind("ref", 0) == 0) break;
      variants.emplace_back(implementation + "/" + tag_name, bind(conv, user));
      if (!conv.next_impl()) break;
    }
  }
  return variants;
}

template <class From, class To>
void convert(const From* source, To* target, std::size_t size) {
  namespace simd = dwconv::detail::simd;
  const auto count = static_cast<Index>(size);
  if (count >= simd::kLanes) return simd::convert(source, target, count);
  for (Index i = 0; i < count; ++i) target[i] = static_cast<float>(source[i]);
}

}  // namespace

template <class T>
std::vector<Contender> onednn_variants(const Operands<T>& operands) {
  const support::Layer& layer = operands.layer;
  const Tag tag = operands.layout == dwconv::Layout::nchw ? Tag::nchw : Tag::nhwc;
  const auto image = [tag](const dwconv::Shape& shape, Type type, void* data) {
    return memory({{shape.n, shape.c, shape.h, shape.w}, type, tag}, engine(), data);
  };
  const auto [outputs, inputs, height, width] = layer.weight();
  const Index groups = layer.x.c / inputs;
  const memory::desc weight =
      groups > 1 ? memory::desc({groups, outputs / groups, inputs, height, width}, kType<T>, Tag::goihw)
                 : memory::desc({outputs, inputs, height, width}, kType<T>, Tag::oihw);
  const auto for_each_output = [count = outputs](auto value_of) {
    memory values({{count}, Type::f32, Tag::x}, engine());
    for (Index c = 0; c < count; ++c) static_cast<float*>(values.get_data_handle())[c] = value_of(c);
    return values;
  };
  const auto bias = [&](Index c) { return static_cast<float>(operands.first.bias.data()[c]); };
  Tensors user{image(layer.x, kType<T>, operands.x.data()),
               memory(weight, engine(), operands.first.weight.data()),
               for_each_output(bias),
               image(layer.y(), kType<T>, operands.y.data()),
               {}};
  if constexpr (dwconv::detail::kIsQuantized<T>) {
    const float* const scales = operands.first.quantization.weight_scales.data();
    user.scales = for_each_output([&](Index c) { return scales[c]; });
    user.bias = for_each_output([&](Index c) { return bias(c) * scales[c]; });  // it adds the bias last
  }
  std::vector<Contender> variants = variants_in(kType<T>, layer, user);

  if constexpr (dwconv::detail::kIsQuantized<T>) {
    if (std::all_of(operands.x.data(), operands.x.data() + support::element_count(layer.x),
                    [](T x) { return x >= 0; })) {
      user.x = image(layer.x, Type::u8, operands.x.data());
      for (const Contender& inner : variants_in(Type::s8, layer, user))
        variants.emplace_back("u8/" + inner.name(), inner.function());
    }
  }

  // On many processors it has no 16-bit kernel, so it also gets a vector conversion on each side of its float
  // one.
  if constexpr (sizeof(T) == 2) {
    user.x = image(layer.x, Type::f32, DNNL_MEMORY_ALLOCATE);
    user.y = image(layer.y(), Type::f32, DNNL_MEMORY_ALLOCATE);
    auto* const x = static_cast<float*>(user.x.get_data_handle());
    auto* const y = static_cast<float*>(user.y.get_data_handle());
    const std::size_t x_size = support::element_count(layer.x);
    const std::size_t y_size = support::element_count(layer.y());
    for (const Contender& inner : variants_in(Type::f32, layer, user)) {
      variants.emplace_back("converted/" + inner.name(), [=] {
        convert(operands.x.data(), x, x_size);
        inner.call();
        convert(y, operands.y.data(), y_size);
      });
    }
  }
  return variants;
}

#else

template <class T>
std::vector<Contender> onednn_variants(const Operands<T>& /*operands*/) {
  return {};
}

#endif

template std::vector<Contender> onednn_variants(const Operands<float>&);
template std::vector<Contender> onednn_variants(const Operands<dwconv::half>&);
template std::vector<Contender> onednn_variants(const Operands<dwconv::bfloat16>&);
template std::vector<Contender> onednn_variants(const Operands<std::int8_t>&);

}  // namespace bench
