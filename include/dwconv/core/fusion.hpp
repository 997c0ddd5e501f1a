// core: how a separable block is cut into patches, and how its workspace is laid out.
#pragma once

#include "dwconv/core/backends.hpp"
#include "dwconv/core/problem.hpp"

namespace dwconv::detail {
inline namespace DWCONV_TARGET {

/// The workspace holds the middle tensor of a patch, then the stage of the pointwise kernel.
struct Fusion {
  Index pixels;         ///< of a patch
  Index plane;          ///< between the middle's channels if it is NCHW, or 0
  Index middle, stage;  ///< their sizes, in floats
};

template <class T>
DWCONV_NOINLINE Fusion plan_fusion(const Signature& signature, Layout layout, Index lanes, Index x_width) {
  constexpr Index kBudget = kMicrocontroller ? 1024 : 254 * 1024;
  constexpr Index kSize = sizeof(T);
  const auto& [inputs, channels, outputs, kernel, params] = signature;
  const Index width = ceil_div(max(1, min(x_width, 1 << 20)), params.stride.w);
  const Index room = kBudget / channels;  // in bytes, for each channel

  // A middle in NCHW spares both stages a transposition, if its planes are wide and the kernels small.
  constexpr Index kLine = 64 / kSize;
  constexpr Index kLeastCopy = 16;  // pixels, should the pointwise stage transpose after all
  const Index plane_room = (room - 4 * kLeastCopy) / kSize - 2 * kLine;
  const bool wide = width >= (kSize == 4 && params.stride.w == 1 ? 5 : 3) * lanes;
  if (kIsFloating<T> && layout == Layout::nchw && wide && plane_room >= min(5 * width, 1024) &&
      kernel.h * kernel.w <= 9 && channels * outputs <= 1 << 15) {
    const Index pixels = min(31 * width, plane_room);
    const Index plane = round_up(pixels, kLine) | kLine;  // an odd number of lines spreads over the cache
    return {pixels, plane, channels * plane * kSize / 4, channels * kLeastCopy + kMostLanes};
  }

  const bool copied = !reads_in_place<T>(Layout::nhwc);
  const Index pixels = max(1, min(max(4 * width, 256), room / (kSize + (copied ? 4 : 0))));
  const Index stage = copied ? channels * pixels + kMostLanes : kIsQuantized<T> ? int8_stage(channels) : 0;
  return {pixels, 0, ceil_div(channels * pixels * kSize, 4), stage};
}

}  // namespace DWCONV_TARGET
}  // namespace dwconv::detail
