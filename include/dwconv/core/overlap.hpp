// core: whether strided views share memory. Interleaved views that are disjoint must pass.
#pragma once

#include <cstdint>

#include "dwconv/core/arithmetic.hpp"
#include "dwconv/core/config.hpp"
#include "dwconv/core/view.hpp"

namespace dwconv::detail {
inline namespace DWCONV_TARGET {

/// The addresses from a view's lowest byte up to just past its highest.
struct Bounds {
  std::uintptr_t begin, end;
};

template <class T>
DWCONV_INLINE Bounds bounds_of(const TensorView<T>& view) {
  const Shape& size = view.shape();
  const Strides& step = view.strides();
  const Index n = (size.n - 1) * step.n;
  const Index c = (size.c - 1) * step.c;
  const Index h = (size.h - 1) * step.h;
  const Index w = (size.w - 1) * step.w;
  const Index lowest = min(n, 0) + min(c, 0) + min(h, 0) + min(w, 0);
  const Index highest = n + c + h + w - lowest;
  const auto origin = reinterpret_cast<std::uintptr_t>(view.data());
  return {origin + static_cast<std::uintptr_t>(lowest) * sizeof(T),
          origin + static_cast<std::uintptr_t>(highest + 1) * sizeof(T)};
}

/// The byte offsets that sums of whole steps along some axes can make.
class Lattice {
 public:
  /// Adds `steps` steps of `size` bytes. Axes are kept in falling order of size, equal ones merged.
  void add(Index size, Index steps) {
    if (steps == 0 || size == 0) return;
    int at = 0;
    while (at < count_ && axes_[at].size > size) ++at;
    if (at == count_ || axes_[at].size != size) {
      for (int i = count_++; i > at; --i) axes_[i] = axes_[i - 1];
      axes_[at] = {size, 0};
    }
    axes_[at].steps += steps;
    reach_ += size * steps;
  }

  template <class T>
  void add(const TensorView<T>& view) {
    const auto add_axis = [this](Index extent, Index stride) {
      if (extent > 1) add(abs(stride) * Index{sizeof(T)}, extent - 1);
    };
    add_axis(view.shape().n, view.strides().n);
    add_axis(view.shape().c, view.strides().c);
    add_axis(view.shape().h, view.strides().h);
    add_axis(view.shape().w, view.strides().w);
    add(1, Index{sizeof(T)} - 1);
  }

  /// A search that real layouts end in a few steps. A contrived one runs out of budget and counts as a hit.
  [[nodiscard]] bool may_reach(Index offset) const {
    Index budget = 1 << 22;
    return search(0, offset, reach_, budget);
  }

 private:
  // NOLINTNEXTLINE(misc-no-recursion): one level for each axis
  bool search(int at, Index offset, Index reach, Index& budget) const {
    if (at == count_) return offset == 0;
    const auto [size, steps] = axes_[at];
    const Index rest = reach - size * steps;
    for (Index i = ceil_div(max(offset - rest, 0), size); i <= min(steps, offset / size); ++i) {
      if (--budget < 0 || search(at + 1, offset - i * size, rest, budget)) return true;
    }
    return false;
  }

  struct {
    Index size, steps;
  } axes_[9]{};
  int count_ = 0;
  Index reach_ = 0;
};

/// Walking up from a's lowest byte and down from b's highest, the two meet if their steps add up to the gap.
template <class A, class B>
DWCONV_NOINLINE bool steps_can_meet(const TensorView<A>& a, const TensorView<B>& b, Index gap) {
  Lattice lattice;
  lattice.add(a);
  lattice.add(b);
  return lattice.may_reach(gap);
}

template <class A, class B>
DWCONV_INLINE bool overlap(const TensorView<A>& a, const TensorView<B>& b) {
  const Bounds first = bounds_of(a);
  const Bounds second = bounds_of(b);
  if (first.end <= second.begin || second.end <= first.begin) return false;
  return steps_can_meet(a, b, static_cast<Index>(second.end - 1 - first.begin));
}

/// Whether each axis steps clear over all the finer ones, as in any slice of a dense tensor.
/// If so, no two elements share an address.
DWCONV_INLINE bool axes_nest(const Shape& shape, const Strides& strides) {
  const Index steps[] = {shape.n - 1, shape.c - 1, shape.h - 1, shape.w - 1};
  const auto size_of = [](Index count, Index stride) { return count > 0 ? abs(stride) : 0; };
  const Index size[] = {size_of(steps[0], strides.n), size_of(steps[1], strides.c),
                        size_of(steps[2], strides.h), size_of(steps[3], strides.w)};
  bool nest = true;
  DWCONV_UNROLL
  for (int i = 0; i < 4; ++i) {
    Index finer = 0;
    DWCONV_UNROLL
    for (int j = 0; j < 4; ++j) finer += j != i && size[j] <= size[i] ? size[j] * steps[j] : 0;
    nest = nest && (steps[i] == 0 || size[i] > finer);
  }
  return nest;
}

}  // namespace DWCONV_TARGET
}  // namespace dwconv::detail
