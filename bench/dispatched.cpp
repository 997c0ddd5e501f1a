#include "forms.hpp"

namespace bench {

template <class T>
Contender dispatched_form(const Operands<T>& operands, int threads) {
  return {"dispatch", prepared_call(operands, threads)};
}

template Contender dispatched_form(const Operands<float>&, int);
template Contender dispatched_form(const Operands<dwconv::half>&, int);
template Contender dispatched_form(const Operands<dwconv::bfloat16>&, int);
template Contender dispatched_form(const Operands<std::int8_t>&, int);

}  // namespace bench
