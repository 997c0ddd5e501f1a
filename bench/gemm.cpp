#include "dwconv/eigen/gemm_conv.hpp"
#include "forms.hpp"

namespace bench {

template <class T>
Contender gemm_form(const Operands<T>& operands, int threads) {
  const support::Layer& layer = operands.layer;
  auto conv = dwconv::Im2colConv2d<T>::create(operands.first.weight, operands.first.bias, layer.params,
                                              operands.layout, layer.groups);
  return {"im2col", call_of(std::move(conv).value(), operands, threads)};
}

template Contender gemm_form(const Operands<float>&, int);
template Contender gemm_form(const Operands<dwconv::half>&, int);
template Contender gemm_form(const Operands<dwconv::bfloat16>&, int);

}  // namespace bench
