// Memory for the tensors that are timed.
#pragma once

#include <cstddef>
#include <vector>

#include <xsimd/xsimd.hpp>

namespace bench {

/// Starts `offset` elements past a cache line.
template <class T>
class Buffer {
 public:
  explicit Buffer(std::size_t size, std::size_t offset = 0) : storage_(size + offset), offset_(offset) {}

  T* data() { return storage_.data() + offset_; }
  [[nodiscard]] std::size_t size() const { return storage_.size() - offset_; }
  T* begin() { return data(); }
  T* end() { return data() + size(); }

 private:
  std::vector<T, xsimd::aligned_allocator<T, 64>> storage_;
  std::size_t offset_;
};

}  // namespace bench
