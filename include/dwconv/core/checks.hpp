// core: the argument checks that every operator makes, in release builds too, before it writes anything.
#pragma once

#include <cstddef>

#include "dwconv/core/arithmetic.hpp"
#include "dwconv/core/config.hpp"
#include "dwconv/core/geometry.hpp"
#include "dwconv/core/overlap.hpp"
#include "dwconv/core/params.hpp"
#include "dwconv/core/status.hpp"
#include "dwconv/core/view.hpp"

namespace dwconv::detail {
inline namespace DWCONV_TARGET {

DWCONV_SETUP Status check_view(const char* name, const void* data, const Shape& shape,
                               const Strides& strides) {
  DWCONV_TRY(check_shape(name, shape));
  if (shape.n == 0) return {};
  if (data == nullptr) return {StatusCode::null_data, name, "data is null"};
  const auto [n, c, h, w] = strides;
  const Index reach = capped_product(shape.n - 1, n) + capped_product(shape.c - 1, c) +
                      capped_product(shape.h - 1, h) + capped_product(shape.w - 1, w);
  if (reach > kMaxSize)
    return {StatusCode::overflow, name, "strides n={} c={} h={} w={} overflow", n, c, h, w};
  return {};
}

template <class T>
DWCONV_INLINE Status check_view(const char* name, const TensorView<T>& view) {
  return check_view(name, view.data(), view.shape(), view.strides());
}

template <class T>
DWCONV_INLINE Status check_bias(const char* name, Span<const T> bias, Index channels) {
  const auto size = static_cast<Index>(bias.size());
  if (size != 0 && size != channels) {
    return {StatusCode::shape_mismatch, name, "has {} elements, but there are {} output channels", size,
            channels};
  }
  if (size != 0 && bias.data() == nullptr) return {StatusCode::null_data, name, "data is null"};
  return {};
}

DWCONV_INLINE Status check_buffer(const char* name, Span<std::byte> buffer, std::size_t needed) {
  if (buffer.size() < needed) {
    return {StatusCode::buffer_too_small, name, "has {} bytes, but {} are needed",
            static_cast<Index>(buffer.size()), static_cast<Index>(needed)};
  }
  if (needed > 0 && buffer.data() == nullptr) return {StatusCode::null_data, name, "data is null"};
  return {};
}

DWCONV_INLINE Status check_part(Part part) {
  if (part.index >= 0 && part.index < part.count) return {};
  return {StatusCode::invalid_argument, "part", "needs 0 <= index < count, not {} and {}", part.index,
          part.count};
}

template <class T>
DWCONV_INLINE bool has_layout(const TensorView<T>& view, Layout layout) {
  return view.shape().n == 0 || (layout == Layout::nchw ? view.shape().w == 1 || view.strides().w == 1
                                                        : view.shape().c == 1 || view.strides().c == 1);
}

template <class T>
DWCONV_SETUP Status check_layout(const char* name, const TensorView<T>& view, Layout layout) {
  if (has_layout(view, layout)) return {};
  return {StatusCode::layout_mismatch, name,
          layout == Layout::nchw
              ? "the layout must be NCHW, with stride 1 on W, but the strides are c={} w={}"
              : "the layout must be NHWC, with stride 1 on C, but the strides are c={} w={}",
          view.strides().c, view.strides().w};
}

/// Finds the layout that x and y share. Axes of extent 1 can make both fit; the longer run then wins.
template <class T>
DWCONV_INLINE Status find_layout(const TensorView<const T>& x, const TensorView<T>& y, Layout& layout) {
  const bool x_nchw = has_layout(x, Layout::nchw);
  const bool x_nhwc = has_layout(x, Layout::nhwc);
  if (!x_nchw && !x_nhwc) {
    return {StatusCode::layout_mismatch, "x",
            "the layout needs stride 1 on C or W, but the strides are c={} w={}", x.strides().c,
            x.strides().w};
  }
  const bool nchw_fits = x_nchw && has_layout(y, Layout::nchw);
  const bool nhwc_fits = x_nhwc && has_layout(y, Layout::nhwc);
  layout = !x_nchw || (nhwc_fits && !(nchw_fits && y.shape().c == 1)) ? Layout::nhwc : Layout::nchw;
  return check_layout("y", y, layout);
}

template <class T>
DWCONV_INLINE Status check_output(const TensorView<T>& y, const Shape& expected) {
  const auto [n, c, h, w] = y.shape();
  constexpr auto kMismatch = StatusCode::shape_mismatch;
  if (n != expected.n) return {kMismatch, "y", "the output's batch is {}, expected {}", n, expected.n};
  if (c != expected.c) return {kMismatch, "y", "the output has {} channels, expected {}", c, expected.c};
  if (h != expected.h || w != expected.w) {
    return {kMismatch, "y", "the output is {}x{}, expected {}x{}", h, w, expected.h, expected.w};
  }
  DWCONV_TRY(check_view("y", y));
  if (n == 0 || axes_nest(y.shape(), y.strides())) return {};
  const Strides& step = y.strides();
  return {StatusCode::overlap,
          "y",
          "the output's axes overlap, with strides n={} c={} h={} w={}",
          step.n,
          step.c,
          step.h,
          step.w};
}

/// Kernels count offsets through the padding, in x and in copies of it whose pixels are at most `pixel` long.
/// Those offsets must fit in an index too.
DWCONV_INLINE Status check_padded_reach(const Geometry& geometry, const Strides& x, Index pixel) {
  const auto& [rows, cols] = geometry;
  const Index height = max(rows.span(rows.out), rows.pad);
  const Index width = max(cols.span(cols.out), cols.pad);
  const Index reach = capped_product(height, max(abs(x.h), capped_product(cols.in, pixel))) +
                      capped_product(width, max(abs(x.w), pixel));
  if (reach <= kMaxSize) return {};
  return {StatusCode::overflow, "padding", "a padded input of {}x{} overflows", height, width};
}

template <class T>
DWCONV_INLINE TensorView<T> as_view(Span<T> span) {
  return {span.data(), {1, 1, 1, static_cast<Index>(span.size())}, {0, 0, 0, 1}};
}

template <class T, class U>
DWCONV_INLINE Status check_disjoint(const TensorView<T>& y, const TensorView<U>& input, const char* text) {
  if (y.shape().n == 0 || !overlap(y, input)) return {};
  return {StatusCode::overlap, "y", text};
}

}  // namespace DWCONV_TARGET
}  // namespace dwconv::detail
