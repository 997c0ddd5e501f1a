// kernels: the one list of depthwise kernels. The operator chooses from it, and the tests run all of it.
#pragma once

#include "dwconv/core/backends.hpp"
#include "dwconv/core/pointwise.hpp"
#include "dwconv/kernels/dense/planes.hpp"
#include "dwconv/kernels/dense/windows.hpp"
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

inline Index packed_depthwise_size(const Shape& weight, Index /*groups*/) {
  return capped_product(round_up(weight.c, kLanes), 1 + weight.h * weight.w);
}

template <class T>
void pack_depthwise(Filter<T>& filter, float* packed) {
  const Shape& shape = filter.weight.shape();
  pack_weights(filter, vectors_of({0, shape.c}), {0, shape.h}, {0, shape.w}, packed);
  filter.refer_to(packed);
}

template <class T, int Kw = kAny>
constexpr DepthwiseBackend<T> kDepthwiseBackend{kLanes,
                                                {packed_depthwise_size, pack_depthwise<T>},
                                                kDepthwiseKernels<T, Kw>,
                                                sizeof kDepthwiseKernels<T, Kw> / sizeof(DepthwiseKernel<T>)};

template <class T>
void run_dense(const Problem<T>& problem, const Filter<T>& filter, Span<float> stage) {
  const Problem<T> flat = flattened_if_pointwise(problem);
  planes_suit(flat, filter) ? run_planes(flat, filter) : run_windows(flat, filter, stage);
}

template <class T>
constexpr DenseBackend<T> kDenseBackend{kLanes, {packed_dense_size, pack_dense<T>}, run_dense<T>};

}  // namespace DWCONV_TARGET
}  // namespace dwconv::detail
