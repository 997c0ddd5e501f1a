// dispatch: the kernels for one level and element type, which the build sets along with the -m flags.
// Nothing here may run before the processor has been checked, so there are no initializers.
#include "dwconv/dispatch/isa.hpp"
#include "dwconv/kernels/list.hpp"

namespace dwconv::dispatch {

template <Level L, class T>
const detail::DepthwiseBackend<T>& depthwise_for() {
  return detail::kDepthwiseBackend<T>;
}

template const detail::DepthwiseBackend<DWCONV_ELEMENT>& depthwise_for<Level::DWCONV_LEVEL, DWCONV_ELEMENT>();

}  // namespace dwconv::dispatch
