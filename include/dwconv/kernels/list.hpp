// kernels: the one list of depthwise kernels. The operator chooses from it, and the tests run all of it.
#pragma once

#include "dwconv/core/depthwise_problem.hpp"
#include "dwconv/kernels/direct.hpp"
#include "dwconv/kernels/few_channels.hpp"
#include "dwconv/kernels/pixelwise.hpp"
#include "dwconv/kernels/planar.hpp"
#include "dwconv/kernels/staged.hpp"

namespace dwconv::detail {
inline namespace DWCONV_TARGET {

template <class T>
bool always(const Problem<T>& /*problem*/) {
  return true;
}

template <class T, void (*Run)(const Problem<T>&, const Filter<T>&, Arena&)>
void with_arena(const Problem<T>& problem, const Filter<T>& filter) {
  Arena arena;
  Run(problem, filter, arena);
}

/// A kernel width other than kAny leaves out the code that only other widths need.
template <class T, int Kw>
constexpr DepthwiseKernel<T> kDepthwiseKernels[] = {
    {"pixelwise", pixelwise_accepts<T>, pixelwise_suits<T>, with_arena<T, run_pixelwise<T>>},
    {"direct", direct_accepts<T>, direct_suits<T>, with_arena<T, run_direct<T, Kw>>},
    {"planar", planar_accepts<T>, planar_suits<T>, with_arena<T, run_planar<T, Kw>>},
    {"few channels", few_channels_accepts<T>, few_channels_suits<T>, with_arena<T, run_few_channels<T, Kw>>},
    {"staged", always<T>, always<T>, with_arena<T, run_staged<T, Kw>>},
};

template <class T>
void pack_all_weights(const Filter<T>& filter, float* packed) {
  const Shape& shape = filter.weight.shape();
  pack_weights(filter, vectors_of({0, shape.c}), {0, shape.h}, {0, shape.w}, packed);
}

template <class T, int Kw = kAny>
constexpr DepthwiseBackend<T> kDepthwiseBackend{kLanes, pack_all_weights<T>, kDepthwiseKernels<T, Kw>,
                                                sizeof kDepthwiseKernels<T, Kw> / sizeof(DepthwiseKernel<T>)};

}  // namespace DWCONV_TARGET
}  // namespace dwconv::detail
