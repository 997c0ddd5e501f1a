// core: views of memory that the caller owns.
#pragma once

#include <cstddef>
#include <utility>

#include "dwconv/core/config.hpp"
#include "dwconv/core/dtypes.hpp"

namespace dwconv {

/// Which axis is contiguous: W in nchw, C in nhwc.
enum class Layout { nchw, nhwc };

/// One number for each named axis. The order of the fields says nothing about the order in memory.
struct Shape {
  Index n, c, h, w;
};

/// Signed distances, in elements, between neighbours along each axis.
using Strides = Shape;

DWCONV_INLINE bool operator==(const Shape& a, const Shape& b) {
  return a.n == b.n && a.c == b.c && a.h == b.h && a.w == b.w;
}
DWCONV_INLINE bool operator!=(const Shape& a, const Shape& b) { return !(a == b); }

namespace detail {
DWCONV_INLINE Index volume(const Shape& shape) { return shape.n * shape.c * shape.h * shape.w; }
}  // namespace detail

/// A run of contiguous elements.
template <class T>
class Span {
 public:
  DWCONV_INLINE Span() = default;
  DWCONV_INLINE Span(T* data, std::size_t size) : data_(data), size_(size) {}

  template <class U, class = detail::IfViewable<U, T>>
  DWCONV_INLINE Span(Span<U> other) : Span(reinterpret_cast<T*>(other.data()), other.size()) {}

  /// From std::vector, std::array and the like.
  template <class Container, class U = std::remove_pointer_t<decltype(std::declval<Container&>().data())>,
            class = detail::IfViewable<U, T>, class = decltype(std::declval<Container&>().begin())>
  DWCONV_INLINE Span(Container& all) : Span(reinterpret_cast<T*>(all.data()), all.size()) {}

  [[nodiscard]] DWCONV_INLINE T* data() const { return data_; }
  [[nodiscard]] DWCONV_INLINE std::size_t size() const { return size_; }
  [[nodiscard]] DWCONV_INLINE bool empty() const { return size_ == 0; }

 private:
  T* data_ = nullptr;
  std::size_t size_ = 0;
};

/// A four-dimensional tensor with explicit strides. Operators check a view; making one never fails.
template <class T>
class TensorView {
 public:
  DWCONV_INLINE TensorView() = default;
  DWCONV_INLINE TensorView(T* data, const Shape& shape, const Strides& strides)
      : data_(data), shape_(shape), strides_(strides) {}

  template <class U, class = detail::IfViewable<U, T>>
  DWCONV_INLINE TensorView(const TensorView<U>& other)
      : TensorView(reinterpret_cast<T*>(other.data()), other.shape(), other.strides()) {}

  [[nodiscard]] DWCONV_INLINE T* data() const { return data_; }
  [[nodiscard]] DWCONV_INLINE const Shape& shape() const { return shape_; }
  [[nodiscard]] DWCONV_INLINE const Strides& strides() const { return strides_; }

  [[nodiscard]] DWCONV_INLINE T* at(Index n, Index c, Index h, Index w) const {
    return data_ + (n * strides_.n + c * strides_.c + h * strides_.h + w * strides_.w);
  }
  DWCONV_INLINE T& operator()(Index n, Index c, Index h, Index w) const { return *at(n, c, h, w); }

  /// The box of the given shape whose first element is at `origin`. It must lie inside this view.
  [[nodiscard]] DWCONV_INLINE TensorView slice(const Shape& origin, const Shape& shape) const {
    return {at(origin.n, origin.c, origin.h, origin.w), shape, strides_};
  }

  [[nodiscard]] DWCONV_INLINE TensorView channels(Index first, Index count) const {
    return slice({0, first, 0, 0}, {shape_.n, count, shape_.h, shape_.w});
  }

 private:
  T* data_ = nullptr;
  Shape shape_{};
  Strides strides_{};
};

/// A view of a tensor that has no gaps.
template <class T>
DWCONV_INLINE TensorView<T> dense(T* data, const Shape& shape, Layout layout) {
  // A product that overflows wraps around here, and the operator then refuses the shape.
  const auto [n, c, h, w] = shape;
  Strides step{0, 1, w, 1};
  if (layout == Layout::nchw) {
    __builtin_mul_overflow(h, w, &step.c);
    __builtin_mul_overflow(c, step.c, &step.n);
  } else {
    step.w = c;
    __builtin_mul_overflow(w, c, &step.h);
    __builtin_mul_overflow(h, step.h, &step.n);
  }
  return {data, shape, step};
}

template <class T>
DWCONV_INLINE TensorView<T> nchw(T* data, Index n, Index c, Index h, Index w) {
  return dense(data, {n, c, h, w}, Layout::nchw);
}

template <class T>
DWCONV_INLINE TensorView<T> nhwc(T* data, Index n, Index h, Index w, Index c) {
  return dense(data, {n, c, h, w}, Layout::nhwc);
}

/// Depthwise weights as PyTorch and ONNX keep them. TFLite's are nhwc(data, 1, h, w, channels).
template <class T>
DWCONV_INLINE TensorView<T> chw(T* data, Index channels, Index h, Index w) {
  return nchw(data, channels, 1, h, w);
}

}  // namespace dwconv
