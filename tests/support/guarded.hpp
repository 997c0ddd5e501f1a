// Tensors that touch an unreadable page, so that one byte too far is a crash.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <new>

#include "dwconv/core/view.hpp"

namespace support {

using dwconv::Index;

inline std::size_t page_size() { return static_cast<std::size_t>(sysconf(_SC_PAGESIZE)); }

/// As float, half or bfloat16 this byte repeated is a finite number far larger than any test computes.
constexpr unsigned char kPoison = 0x7b;

/// Poisoned bytes between two unreadable pages.
class GuardedPages {
 public:
  explicit GuardedPages(std::size_t bytes)
      : size_((bytes + page_size() - 1) / page_size() * page_size()),
        mapping_(mmap(nullptr, size_ + 2 * page_size(), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) {
    if (mapping_ == MAP_FAILED || mprotect(begin(), size_, PROT_READ | PROT_WRITE) != 0)
      throw std::bad_alloc();
    std::memset(begin(), kPoison, size_);
  }
  GuardedPages(const GuardedPages&) = delete;
  GuardedPages& operator=(const GuardedPages&) = delete;
  ~GuardedPages() { munmap(mapping_, size_ + 2 * page_size()); }

  [[nodiscard]] unsigned char* begin() const { return static_cast<unsigned char*>(mapping_) + page_size(); }
  [[nodiscard]] unsigned char* end() const { return begin() + size_; }
  [[nodiscard]] bool all_poison() const {
    return std::all_of(begin(), end(), [](unsigned char byte) { return byte == kPoison; });
  }

 private:
  std::size_t size_;
  void* mapping_;
};

/// Where a tensor's elements lie.
struct Placement {
  dwconv::Layout layout = dwconv::Layout::nchw;
  bool at_end = false;    ///< against the page after it, not the one before
  dwconv::Shape gaps{};   ///< unused elements at the end of each axis
  bool reversed = false;  ///< the three outer axes have negative strides
  bool wild = false;      ///< axes of extent 1 have a huge stride
};

template <class T>
class GuardedTensor {
 public:
  GuardedTensor(const dwconv::Shape& shape, const Placement& placement)
      : view_(nullptr, shape, strides_for(shape, placement)),
        pages_(static_cast<std::size_t>(reach() + 1) * sizeof(T)) {
    T* const lowest = placement.at_end ? reinterpret_cast<T*>(pages_.end()) - reach() - 1
                                       : reinterpret_cast<T*>(pages_.begin());
    view_ = {lowest, shape, view_.strides()};
    if (placement.reversed) reverse(placement.layout == dwconv::Layout::nchw);
    dwconv::Strides strides = view_.strides();
    for (const auto axis : {&dwconv::Shape::n, &dwconv::Shape::c, &dwconv::Shape::h, &dwconv::Shape::w}) {
      if (placement.wild && shape.*axis == 1) strides.*axis = PTRDIFF_MAX;
    }
    view_ = {view_.data(), shape, strides};
  }

  [[nodiscard]] const dwconv::TensorView<T>& view() const { return view_; }
  [[nodiscard]] const GuardedPages& pages() const { return pages_; }

 private:
  void reverse(bool planar) {
    const dwconv::Shape shape = view_.shape();
    const auto [n, c, h, w] = view_.strides();
    view_ = {view_.at(shape.n - 1, planar ? shape.c - 1 : 0, shape.h - 1, planar ? 0 : shape.w - 1),
             shape,
             {-n, planar ? -c : c, -h, planar ? w : -w}};
  }

  static dwconv::Strides strides_for(const dwconv::Shape& shape, const Placement& placement) {
    const dwconv::Shape& gaps = placement.gaps;
    return dwconv::dense<T>(nullptr, {shape.n, shape.c + gaps.c, shape.h + gaps.h, shape.w + gaps.w},
                            placement.layout)
        .strides();
  }

  [[nodiscard]] Index reach() const {
    const auto [n, c, h, w] = view_.shape();
    const dwconv::Strides& step = view_.strides();
    return (n - 1) * step.n + (c - 1) * step.c + (h - 1) * step.h + (w - 1) * step.w;
  }

  dwconv::TensorView<T> view_;
  GuardedPages pages_;
};

}  // namespace support
