// eigen: unfolds the windows of a convolution into a matrix, with zeros for the padding.
#pragma once

#include <cstddef>
#include <cstring>
#include <type_traits>

#include "dwconv/core/distribute.hpp"
#include "dwconv/core/filter.hpp"
#include "dwconv/core/tensor.hpp"
#include "dwconv/simd/vec.hpp"

namespace dwconv {
namespace detail {
inline namespace DWCONV_TARGET {

/// Copies a run, converting to or from float where the types differ.
template <class From, class To>
DWCONV_INLINE void convert_run(const From* source, Index source_step, To* target, Index target_step,
                               Index count) {
  constexpr bool kAsFloat = std::is_same_v<From, float> || std::is_same_v<To, float>;
  if constexpr (kAsFloat) {
    if (source_step == 1 && target_step == 1 && count >= kLanes) return simd::convert(source, target, count);
  }
  for (Index i = 0; i < count; ++i) {
    if constexpr (std::is_same_v<From, half> && kAsFloat) {
      float lanes[kLanes];  // a vector instruction is quicker than half's own conversion
      simd::store(lanes, simd::broadcast(source + i * source_step));
      target[i * target_step] = lanes[0];
    } else {
      write(target + i * target_step, static_cast<To>(read(source + i * source_step)));
    }
  }
}

/// The distances in an unfolded matrix.
struct UnfoldSteps {
  Index row, col, channel, tap;
};

/// Unfolds the windows of all the outputs of two axes, for image n.
template <class T, class To>
void unfold(const TensorView<const T>& x, Index n, const Axis& rows, const Axis& cols, To* matrix,
            const UnfoldSteps& step) {
  const Index channels = x.shape().c;
  const Index x_step = cols.out > 1 ? cols.stride * x.strides().w : 0;
  const bool by_pixel = step.channel < step.col && channels >= 8;
  for (Index i = 0; i < rows.out; ++i) {
    for (Index tap = 0; tap < rows.kernel * cols.kernel; ++tap) {
      const Index row = rows.start(i) + tap / cols.kernel * rows.dilation;
      const Index col = cols.start(0) + tap % cols.kernel * cols.dilation;
      const Range real =
          row >= 0 && row < rows.in ? steps_inside(col, cols.stride, cols.out, cols.in) : Range{0, 0};
      To* const first = matrix + i * step.row + tap * step.tap;
      for (const Range padded : {Range{0, real.begin}, Range{real.end, cols.out}}) {
        for (Index j = padded.begin; j < padded.end; ++j) {
          for (Index c = 0; c < channels; ++c) write(first + j * step.col + c * step.channel, To{});
        }
      }
      if (real.size() == 0) continue;
      const T* const source = x.at(n, 0, row, col + real.begin * cols.stride);
      To* const target = first + real.begin * step.col;
      for (Index j = 0; by_pixel && j < real.size(); ++j) {
        convert_run(source + j * x_step, x.strides().c, target + j * step.col, step.channel, channels);
      }
      for (Index c = 0; !by_pixel && c < channels; ++c) {
        convert_run(source + c * x.strides().c, x_step, target + c * step.channel, step.col, real.size());
      }
    }
  }
}

/// The matrix as a tensor, whose channels are its columns.
inline Status find_unfolded(const Shape& x, Size2d kernel, const Params& params, Signature& signature,
                            Shape& shape) {
  DWCONV_TRY(check_shape("x", x));
  DWCONV_TRY(check_shape("kernel_size", {1, x.c, kernel.h, kernel.w}));
  DWCONV_TRY(check_params(params));
  signature = {x.c, 0, x.c * kernel.h * kernel.w, kernel, params};
  const Result<Shape> found = output_shape(x, signature);
  if (found.ok()) shape = *found;
  return found.status();
}

}  // namespace DWCONV_TARGET
}  // namespace detail

inline namespace DWCONV_TARGET {

/// The rows (N * OH * OW) and columns (C * KH * KW) of im2col's matrix.
inline Result<Size2d> im2col_size(const Shape& x, Size2d kernel_size, const Params& params) {
  detail::Signature signature{};
  Shape shape{};
  DWCONV_TRY(detail::find_unfolded(x, kernel_size, params, signature, shape));
  return Size2d{shape.n * shape.h * shape.w, shape.c};
}

/// Fills a row-major matrix. Row (n * OH + i) * OW + j is a window, and column (c * KH + u) * KW + v a tap.
template <class Element, class Work = Part>
Status im2col(const TensorView<Element>& x, Size2d kernel_size, const Params& params,
              Span<detail::Storage<std::remove_const_t<Element>>> matrix, Work&& work = {}) {
  static_assert(!std::is_same_v<std::decay_t<Work>, Band>, "im2col unfolds all of x");
  using T = detail::Storage<std::remove_const_t<Element>>;
  detail::Signature signature{};
  Shape shape{};
  DWCONV_TRY(detail::check_view("x", x));
  DWCONV_TRY(detail::find_unfolded(x.shape(), kernel_size, params, signature, shape));
  if (static_cast<Index>(matrix.size()) != detail::volume(shape)) {
    return {StatusCode::shape_mismatch,
            "matrix",
            "has {} elements, but needs {} rows of {}",
            static_cast<Index>(matrix.size()),
            shape.n * shape.h * shape.w,
            shape.c};
  }
  detail::Geometry geometry{};
  detail::Problem<T> problem;
  problem.x = detail::without_unused_strides(TensorView<const T>(x));
  problem.y = dense(matrix.data(), shape, Layout::nhwc);
  problem.layout = Layout::nhwc;
  DWCONV_TRY(detail::check_view("matrix", problem.y));
  DWCONV_TRY(detail::find_geometry(x.shape(), kernel_size, params, geometry));
  DWCONV_TRY(detail::check_padded_reach(geometry, problem.x.strides(), 1));
  if (shape.n > 0 && detail::overlap(problem.y, x)) return {StatusCode::overlap, "matrix", "overlaps x"};
  problem.rows = geometry.rows;
  problem.cols = geometry.cols;
  const detail::UnfoldSteps steps{shape.w * shape.c, shape.c, kernel_size.h * kernel_size.w, 1};
  return detail::distribute(problem, {shape.c, detail::volume(shape)}, work,
                            [&](const detail::Problem<T>& box, Index /*slot*/) {
                              for (Index n = 0; n < box.y.shape().n; ++n)
                                detail::unfold(box.x, n, box.rows, box.cols, box.y.at(n, 0, 0, 0), steps);
                            });
}

/// Allocates the matrix, as a tensor of shape {1, 1, rows, columns}.
template <class Element>
Result<Tensor<std::remove_const_t<Element>>> im2col(const TensorView<Element>& x, Size2d kernel_size,
                                                    const Params& params = {}) {
  using Output = std::remove_const_t<Element>;
  const Result<Size2d> size = im2col_size(x.shape(), kernel_size, params);
  DWCONV_TRY(size.status());
  Result<Tensor<Output>> matrix = detail::make_tensor<Output>({1, 1, size->h, size->w}, Layout::nchw);
  DWCONV_TRY(matrix.status());
  DWCONV_TRY(im2col(x, kernel_size, params, Span<Output>(matrix->data(), matrix->size())));
  return matrix;
}

}  // namespace DWCONV_TARGET
}  // namespace dwconv
