// Where the operators get their kernels: compiled here, for this source file's flags, or, when linking
// dwconv::dispatch, compiled there for each instruction set and chosen at run time.
#pragma once

#include "dwconv/core/backends.hpp"
#include "dwconv/core/config.hpp"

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
  static_assert(kIsFloating<T> || kIsQuantized<T>,
                "the element type must be float, half, bfloat16 or int8_t");
#ifdef DWCONV_DISPATCH
  return dispatch::active().backends<T>().depthwise;
#else
  return DepthwiseKernels<T, Kw>::kBackend;
#endif
}

template <class T>
DWCONV_INLINE const DenseBackend<T>& dense_backend() {
#ifdef DWCONV_DISPATCH
  return dispatch::active().backends<T>().dense;
#else
  return DenseKernels<T>::kBackend;
#endif
}

}  // namespace DWCONV_TARGET
}  // namespace detail
}  // namespace dwconv
