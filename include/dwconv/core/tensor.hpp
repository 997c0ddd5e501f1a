// core: memory that the library owns, for packed weights and for the specified form's output.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <utility>

#include "dwconv/core/config.hpp"
#include "dwconv/core/status.hpp"
#include "dwconv/core/view.hpp"

namespace dwconv {
namespace detail {

constexpr std::size_t kCacheLine = kMicrocontroller ? 8 : 64;

/// Through a pointer, so that only a program that allocates links an allocator.
struct Release {
  void (*release)(void*, std::align_val_t);

  DWCONV_INLINE void operator()(void* memory) const { release(memory, std::align_val_t{kCacheLine}); }
};

using Allocation = std::unique_ptr<void, Release>;

inline namespace DWCONV_TARGET {

/// Null if there is no room.
inline Allocation allocate(std::size_t bytes) {
  return {::operator new (bytes, std::align_val_t{kCacheLine}, std::nothrow), Release{::operator delete } };
}

}  // namespace DWCONV_TARGET

/// The first cache line inside storage that has kCacheLine bytes to spare.
template <class T>
DWCONV_INLINE T* aligned_start(void* storage) {
  const std::size_t misalignment = reinterpret_cast<std::uintptr_t>(storage) % kCacheLine;
  return static_cast<T*>(
      static_cast<void*>(static_cast<std::byte*>(storage) + (kCacheLine - misalignment) % kCacheLine));
}

}  // namespace detail

/// A dense tensor that owns its elements. It moves but does not copy.
template <class T>
class Tensor {
 public:
  DWCONV_INLINE Tensor(detail::Allocation memory, const Shape& shape, Layout layout)
      : memory_(std::move(memory)), view_(dense(static_cast<T*>(memory_.get()), shape, layout)) {}

  DWCONV_INLINE Tensor() = default;
  DWCONV_INLINE Tensor(Tensor&&) noexcept = default;
  DWCONV_INLINE Tensor& operator=(Tensor&&) noexcept = default;
  DWCONV_INLINE ~Tensor() = default;

  [[nodiscard]] DWCONV_INLINE TensorView<T> view() { return view_; }
  [[nodiscard]] DWCONV_INLINE TensorView<const T> view() const { return view_; }
  DWCONV_INLINE operator TensorView<const T>() const { return view_; }

  [[nodiscard]] DWCONV_INLINE T* data() { return view_.data(); }
  [[nodiscard]] DWCONV_INLINE const T* data() const { return view_.data(); }
  [[nodiscard]] DWCONV_INLINE const Shape& shape() const { return view_.shape(); }
  [[nodiscard]] DWCONV_INLINE const Strides& strides() const { return view_.strides(); }
  [[nodiscard]] DWCONV_INLINE std::size_t size() const {
    return static_cast<std::size_t>(detail::volume(shape()));
  }

  DWCONV_INLINE T& operator()(Index n, Index c, Index h, Index w) { return view_(n, c, h, w); }
  DWCONV_INLINE const T& operator()(Index n, Index c, Index h, Index w) const { return view_(n, c, h, w); }

 private:
  detail::Allocation memory_;
  TensorView<T> view_;
};

namespace detail {

/// For a shape that has passed its check.
template <class T>
DWCONV_INLINE Result<Tensor<T>> make_tensor(const Shape& shape, Layout layout) {
  const Index bytes = volume(shape) * Index{sizeof(T)};
  Allocation memory = allocate(static_cast<std::size_t>(bytes));
  if (!memory)
    return Status(StatusCode::out_of_memory, "y", "cannot allocate {} bytes for the output", bytes);
  return Tensor<T>(std::move(memory), shape, layout);
}

}  // namespace detail

}  // namespace dwconv
