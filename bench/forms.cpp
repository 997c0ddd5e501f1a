#include "forms.hpp"

namespace bench {

template <class T>
std::vector<Contender> dwconv_forms(const Operands<T>& operands, int threads) {
  using dwconv::Activation;
  const dwconv::OpenMpExecutor executor(threads);
  const dwconv::Padding& pad = operands.layer.params.padding;
  std::vector<Contender> forms;
  forms.emplace_back("dwconv", prepared_call(operands, Activation::none(), threads));
  forms.emplace_back("one_call", [&operands, executor] {
    support::require(dwconv::depthwise_conv_2d(operands.x, operands.weight, operands.bias, operands.y,
                                               operands.layer.params, executor));
  });
  if (pad.top == pad.bottom && pad.left == pad.right) {
    forms.emplace_back("specified", [&operands, &pad, executor] {
      const support::Layer& layer = operands.layer;
      support::require(dwconv::depthwise_conv_2d(operands.x, operands.weight, operands.bias, layer.kernel,
                                                 layer.params.stride, {pad.top, pad.left},
                                                 layer.params.dilation, layer.x.c, executor)
                           .status());
    });
  }
  forms.emplace_back("relu6", prepared_call(operands, Activation::relu6(), threads));
  forms.emplace_back("hard_swish", prepared_call(operands, Activation::hard_swish(), threads));
  if (threads > 1) forms.emplace_back("one_thread", prepared_call(operands, Activation::none(), 1));
  return forms;
}

namespace {
using namespace dwconv;  // for half and bfloat16
using Element = DWCONV_ELEMENT;
}  // namespace

template std::vector<Contender> dwconv_forms(const Operands<Element>&, int);

}  // namespace bench
