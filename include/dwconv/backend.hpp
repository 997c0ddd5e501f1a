// Where the operators get their kernels: compiled here, for this source file's flags, or, when linking
// dwconv::dispatch, compiled there for each instruction set and chosen at run time.
#pragma once

#include "dwconv/core/config.hpp"
#include "dwconv/core/depthwise_problem.hpp"

#ifdef DWCONV_DISPATCH
#include "dwconv/dispatch/isa.hpp"
#else
#include "dwconv/kernels/list.hpp"
#endif

namespace dwconv {
inline namespace DWCONV_TARGET {

/// The instruction set of the kernels in use.
inline const char* active_isa() {
#ifdef DWCONV_DISPATCH
  return dispatch::active().name;
#else
  return detail::simd::kName;
#endif
}

}  // namespace DWCONV_TARGET

namespace detail {
inline namespace DWCONV_TARGET {

template <class T, int Kw = kAny>
DWCONV_INLINE const DepthwiseBackend<T>& depthwise_backend() {
  static_assert(kIsFloating<T>, "the element type must be float, half or bfloat16");
#ifdef DWCONV_DISPATCH
  return dispatch::active().depthwise<T>();
#else
  return kDepthwiseBackend<T, Kw>;
#endif
}

}  // namespace DWCONV_TARGET
}  // namespace detail
}  // namespace dwconv
