#include "forms.hpp"

#include <cstdint>

namespace bench {
namespace {

template <class T>
void add_floating_forms(const Operands<T>& operands, int threads, std::vector<Contender>& forms) {
  const support::Layer& layer = operands.layer;
  const support::Stage<T>& stage = operands.first;
  const dwconv::Padding& pad = layer.params.padding;
  const dwconv::OpenMpExecutor executor(threads);
  Operands<T> activated = operands;
  activated.layer.params.activation = activated.layer.pointwise_activation = dwconv::Activation::relu6();
  forms.emplace_back("relu6", prepared_call(activated, threads));
  activated.layer.params.activation = activated.layer.pointwise_activation = dwconv::Activation::hard_swish();
  forms.emplace_back("hard_swish", prepared_call(activated, threads));
  if (layer.kind == Kind::dense) forms.push_back(gemm_form(operands, threads));
  if (layer.kind != Kind::depthwise) return;

  forms.emplace_back("one_call", [&, executor] {
    support::require(
        dwconv::depthwise_conv_2d(operands.x, stage.weight, stage.bias, operands.y, layer.params, executor));
  });
  if (pad.top != pad.bottom || pad.left != pad.right) return;
  forms.emplace_back("specified", [&, executor] {
    support::require(dwconv::depthwise_conv_2d(operands.x, stage.weight, stage.bias, layer.kernel,
                                               layer.params.stride, {pad.top, pad.left},
                                               layer.params.dilation, layer.x.c, executor)
                         .status());
  });
}

}  // namespace

template <class T>
std::vector<Contender> dwconv_forms(const LayerData<T>& data, int threads, bool all) {
  const Operands<T>& operands = data.operands;
  std::vector<Contender> forms;
  forms.emplace_back("dwconv", prepared_call(operands, threads));
  if (!data.halves.empty()) {
    forms.emplace_back("two_calls", in_sequence(prepared_call(data.halves[0], threads),
                                                prepared_call(data.halves[1], threads)));
  }
  if (!all) return forms;
  if constexpr (dwconv::detail::kIsQuantized<T>) {
    forms.emplace_back("in_place", prepared_call(operands, threads, dwconv::WeightStorage::in_place()));
  } else {
    add_floating_forms(operands, threads, forms);
  }
  if (threads > 1) forms.emplace_back("one_thread", prepared_call(operands, 1));
  return forms;
}

namespace {
using namespace dwconv;  // for half and bfloat16
using int8 [[maybe_unused]] = std::int8_t;
using Element = DWCONV_ELEMENT;
}  // namespace

template std::vector<Contender> dwconv_forms(const LayerData<Element>&, int, bool);

}  // namespace bench
