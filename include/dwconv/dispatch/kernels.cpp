// dispatch: the kernels for one level and element type, which the build sets along with the -m flags.
// Nothing here may run before the processor has been checked, so there are no initializers.
#include "dwconv/dispatch/isa.hpp"
#include "dwconv/kernels/list.hpp"

namespace dwconv::dispatch {

using int8 = std::int8_t;

template <Level L, class T>
Backends<T> backends_for() {
  return {detail::DepthwiseKernels<T>::kBackend, detail::DenseKernels<T>::kBackend};
}

template Backends<DWCONV_ELEMENT> backends_for<Level::DWCONV_LEVEL, DWCONV_ELEMENT>();

}  // namespace dwconv::dispatch
