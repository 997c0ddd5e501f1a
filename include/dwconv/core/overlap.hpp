// core: whether strided views share memory. Interleaved views that are disjoint must pass.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>

#include "dwconv/core/arithmetic.hpp"
#include "dwconv/core/config.hpp"
#include "dwconv/core/view.hpp"

namespace dwconv::detail {
inline namespace DWCONV_TARGET {

/// The addresses from a view's lowest byte up to just past its highest.
struct Bounds {
  std::uintptr_t begin, end;
};

/// A view of any element type.
struct AnyView {
  template <class T>
  DWCONV_INLINE AnyView(const TensorView<T>& view)
      : data(view.data()), shape(view.shape()), strides(view.strides()), element_size(sizeof(T)) {}

  const void* data;
  const Shape& shape;
  const Strides& strides;
  std::size_t element_size;
};

DWCONV_INLINE Bounds bounds_of(const AnyView& view) {
  const Shape& size = view.shape;
  const Strides& step = view.strides;
  const Index n = (size.n - 1) * step.n;
  const Index c = (size.c - 1) * step.c;
  const Index h = (size.h - 1) * step.h;
  const Index w = (size.w - 1) * step.w;
  const Index lowest = min(n, 0) + min(c, 0) + min(h, 0) + min(w, 0);
  const Index highest = n + c + h + w - lowest;
  const auto origin = reinterpret_cast<std::uintptr_t>(view.data);
  return {origin + static_cast<std::uintptr_t>(lowest) * view.element_size,
          origin + static_cast<std::uintptr_t>(highest + 1) * view.element_size};
}

/// The byte offsets that sums of whole steps along some axes can make.
class Lattice {
 public:
  /// Adds `steps` steps of `size` bytes. Axes are kept in falling order of size, equal ones merged.
  void add(Index size, Index steps) {
    if (steps == 0 || size == 0) return;
    Steps carried{size, steps};
    int at = 0;
    for (; at < count_ && axes_[at].size != carried.size; ++at) {
      if (axes_[at].size > carried.size) continue;
      const Steps finer = axes_[at];
      axes_[at] = carried;
      carried = finer;
    }
    if (at == count_) axes_[count_++].size = carried.size;
    axes_[at].steps += carried.steps;
    reach_ += size * steps;
  }

  DWCONV_SETUP void add(const AnyView& view) {
    const auto element = static_cast<Index>(view.element_size);
    for (Index Shape::*const axis : {&Shape::n, &Shape::c, &Shape::h, &Shape::w}) {
      if (view.shape.*axis > 1) add(abs(view.strides.*axis) * element, view.shape.*axis - 1);
    }
    add(1, element - 1);
  }

  /// A depth-first search that real layouts end in a few steps. A contrived one runs out of budget and counts
  /// as a hit.
  [[nodiscard]] bool may_reach(Index offset) const {
    Index taken[kMostAxes];
    Index finer = reach_;  // what the axes from `depth` on can make
    int depth = 0;
    for (Index budget = 1 << 22; budget > 0; --budget) {
      if (depth == count_ && offset == 0) return true;
      if (depth < count_) {
        const auto [size, steps] = axes_[depth];
        finer -= size * steps;
        taken[depth] = ceil_div(max(offset - finer, 0), size);
        offset -= taken[depth++] * size;
        if (offset >= 0 && taken[depth - 1] <= steps) continue;
      }
      // One more step on the finest axis that has room for it.
      for (; depth > 0 && (taken[depth - 1] >= axes_[depth - 1].steps || offset < axes_[depth - 1].size);
           --depth) {
        offset += taken[depth - 1] * axes_[depth - 1].size;
        finer += axes_[depth - 1].steps * axes_[depth - 1].size;
      }
      if (depth == 0) return false;
      ++taken[depth - 1];
      offset -= axes_[depth - 1].size;
    }
    return true;
  }

 private:
  static constexpr int kMostAxes = 9;

  struct Steps {
    Index size, steps;
  };

  Steps axes_[kMostAxes]{};
  int count_ = 0;
  Index reach_ = 0;
};

/// Walking up from a's lowest byte and down from b's highest, the two meet if their steps add up to the gap.
DWCONV_SETUP bool steps_can_meet(const AnyView& a, const AnyView& b, Index gap) {
  Lattice lattice;
  lattice.add(a);
  lattice.add(b);
  return lattice.may_reach(gap);
}

DWCONV_SETUP bool overlap(const AnyView& a, const AnyView& b) {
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
  for (int i = 0; i < 4; ++i) {
    Index finer = 0;
    for (int j = 0; j < 4; ++j) finer += j != i && size[j] <= size[i] ? size[j] * steps[j] : 0;
    nest = nest && (steps[i] == 0 || size[i] > finer);
  }
  return nest;
}

}  // namespace DWCONV_TARGET
}  // namespace dwconv::detail
