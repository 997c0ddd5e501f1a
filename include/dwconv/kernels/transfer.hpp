// kernels: moves a vector's worth of channels between a view, in any layout and element type, and a buffer
// of floats laid out as [row][column][lane].
#pragma once

#include <type_traits>

#include "dwconv/core/arithmetic.hpp"
#include "dwconv/core/dtypes.hpp"
#include "dwconv/core/view.hpp"
#include "dwconv/simd/cursor.hpp"
#include "dwconv/simd/vec.hpp"

namespace dwconv::detail {
inline namespace DWCONV_TARGET {

/// Neighbouring channels: whole vectors of them, or fewer than fill one.
struct ChannelBlock {
  Index first, count;

  [[nodiscard]] DWCONV_INLINE Index vectors() const { return ceil_div(count, kLanes); }
  [[nodiscard]] DWCONV_INLINE Index lanes() const { return min(count, kLanes); }
  [[nodiscard]] DWCONV_INLINE Index pitch() const { return vectors() * kLanes; }
};

/// A window of pixels as runs of evenly spaced ones. Rows that touch are joined into one run.
struct Runs {
  Index count, length, step, pixel_step;
};

DWCONV_INLINE Runs runs_of(const Strides& strides, Index rows, Index cols) {
  if (cols == 1) return {1, rows, 0, strides.h};
  if (strides.h == cols * strides.w) return {1, rows * cols, 0, strides.w};
  return {rows, cols, strides.h, strides.w};
}

/// How many pixels of a run, each of fewer channels than lanes, have a whole vector of the run from their
/// start. A load there takes lanes that are ignored; a store there writes lanes that are written again after
/// it.
DWCONV_INLINE Index overrunnable(const Runs& runs, Index channels) {
  return runs.pixel_step == channels ? max(0, runs.length - (kLanes - 1) / channels) : 0;
}

/// Covers a run with squares of kLanes pixels; the last overlaps its neighbour. An odd number squared leaves
/// one pixel over, which is cheaper moved alone.
template <class Mover>
DWCONV_INLINE void for_each_square(Index length, const Mover& mover) {
  const Index squared = length - (length % kLanes == 1 ? 1 : 0);
  if (length > 1 && squared < kLanes) return mover.template square<false>(0, squared);
  for (Index next = 0; next < squared; next += kLanes)
    mover.template square<true>(min(next, squared - kLanes), kLanes);
  if (squared < length) mover.single(squared);
}

/// From planes, which are `planes[l]` elements from the source, by transposing.
template <class T>
struct FromPlanes {
  const T* source;
  const Index* planes;
  float* buffer;
  Index pitch;

  template <bool Whole>
  DWCONV_INLINE void square(Index first, Index count) const {
    Vec rows[kLanes];
    DWCONV_UNROLL
    for (int l = 0; l < kLanes; ++l)
      rows[l] = simd::load_up_to(source + first + planes[l], Whole ? kLanes : min(count, kLanes - 1));
    simd::transpose(rows);
    Cursor target(buffer + first * pitch);
    const Step<float> step(pitch);
    DWCONV_UNROLL
    for (int i = 0; i < kLanes; ++i) {
      if (!Whole && i >= count) break;
      simd::store(step.visit(target, i), rows[i]);
    }
  }

  DWCONV_INLINE void single(Index pixel, Index pixel_step = 1) const {
    T lanes[kLanes];
    T* const target = std::is_same_v<T, float> ? reinterpret_cast<T*>(buffer + pixel * pitch) : lanes;
    DWCONV_UNROLL
    for (int l = 0; l < kLanes; ++l) target[l] = read(source + pixel * pixel_step + planes[l]);
    if (target == lanes) simd::store(buffer + pixel * pitch, simd::load(lanes));
  }
};

/// From pixels that have `channels` contiguous channels, of which lane l takes the one at `offsets[l]`.
template <class T>
void gather_permuted(const T* source, Index channels, const Index* offsets, Runs runs, float* buffer,
                     Index pitch) {
  const Index first = max(0, min(offsets[0], channels - kLanes));
  const simd::Lanes order = simd::lanes_from([&](int l) { return offsets[l] - first; });
  const Index whole = channels >= kLanes ? runs.length : overrunnable(runs, channels);
  for (Index run = 0; run < runs.count; ++run) {
    Cursor pixel(source + run * runs.step + first);
    const auto copy = [&](Index count, auto load) {
      for (; count > 0; --count, buffer += pitch, pixel = pixel + runs.pixel_step)
        simd::store(buffer, load(pixel.get()));
    };
    copy(whole, [&](const T* at) { return simd::permute(simd::load(at), order); });
    copy(runs.length - whole,
         [&](const T* at) { return simd::permute(simd::load_first(at, channels), order); });
  }
}

/// Between pixels whose channels are contiguous and fill the vectors. Memory is taken in order.
template <class From, class To>
DWCONV_INLINE void copy_pixels(const From* source, Index source_step, To* target, Index target_step,
                               Index pixels, Index channels) {
  for (Index i = 0; i < pixels; ++i) {
    for (Index c = 0; c < channels; c += kLanes)
      simd::store(target + i * target_step + c, simd::load(source + i * source_step + c));
  }
}

/// Channel c of the block is read from channel c / multiplier of the view. Lanes past the block's count get
/// other elements of the view, or zero. Pixels are `pitch` apart in the buffer, and are written in order.
template <class T>
DWCONV_NOINLINE void gather(const TensorView<const T>& view, Index n, ChannelBlock block, Index multiplier,
                            Range rows, Range cols, float* buffer, Index pitch) {
  const Index channel_step = view.strides().c;
  const T* const source = view.at(n, 0, rows.begin, cols.begin);
  const Runs runs = runs_of(view.strides(), rows.size(), cols.size());
  if (channel_step == 1 && multiplier == 1 && block.count >= kLanes) {
    for (Index run = 0; run < runs.count; ++run) {
      copy_pixels(source + block.first + run * runs.step, runs.pixel_step, buffer + run * runs.length * pitch,
                  pitch, runs.length, block.count);
    }
    return;
  }
  for (Index at = 0; at < block.count; at += kLanes) {
    Index offsets[kLanes];
    Index offset = floor_div(block.first + at, multiplier) * channel_step;
    Index repeats_left = multiplier == 1 ? 1 : multiplier - (block.first + at) % multiplier;
    for (Index l = 0; l < kLanes; ++l) {
      offsets[l] = offset;
      if (l + 1 >= block.count || --repeats_left > 0) continue;
      offset += channel_step;
      repeats_left = multiplier;
    }
    if (channel_step == 1) {
      gather_permuted(source, view.shape().c, offsets, runs, buffer + at, pitch);
      continue;
    }
    for (Index run = 0; run < runs.count; ++run) {
      const FromPlanes<T> mover{source + run * runs.step, offsets, buffer + at + run * runs.length * pitch,
                                pitch};
      if (runs.pixel_step == 1) {
        for_each_square(runs.length, mover);
      } else {
        for (Index i = 0; i < runs.length; ++i) mover.single(i, runs.pixel_step);
      }
    }
  }
}

/// To the first `planes` of evenly spaced planes, by transposing.
template <class T>
struct ToPlanes {
  const float* buffer;
  Index pitch;
  T* target;
  Index plane_step, planes;

  template <bool Whole>
  DWCONV_INLINE void square(Index first, Index count) const {
    Vec rows[kLanes];
    Cursor source(buffer + first * pitch);
    const Step<float> source_step(pitch);
    DWCONV_UNROLL
    for (int i = 0; i < kLanes; ++i) {
      const float* const pixel = source_step.visit(source, i);
      rows[i] = Whole || i < count ? simd::load(pixel) : Vec(0.0F);
    }
    simd::transpose(rows);
    Cursor plane(target + first);
    const Step<T> step(plane_step);
    DWCONV_UNROLL
    for (int l = 0; l < kLanes; ++l) {
      if (DWCONV_UNLIKELY(l >= planes)) break;
      simd::store_up_to(step.visit(plane, l), rows[l], Whole ? kLanes : min(count, kLanes - 1));
    }
  }

  DWCONV_INLINE void single(Index pixel, Index pixel_step = 1) const {
    T lanes[kLanes];
    simd::store(lanes, simd::load(buffer + pixel * pitch));
    DWCONV_UNROLL
    for (Index l = 0; l < kLanes; ++l) {
      if (l < planes) write(target + pixel * pixel_step + l * plane_step, lanes[l]);
    }
  }
};

/// The reverse of gather, for a view that has stride 1 on C or on W.
template <class T>
DWCONV_NOINLINE void scatter(const float* buffer, const TensorView<T>& view, Index n, ChannelBlock block,
                             Range rows, Range cols) {
  const Index channel_step = view.strides().c;
  const Runs runs = runs_of(view.strides(), rows.size(), cols.size());
  const Index pitch = block.pitch();
  const Index lanes = block.lanes();
  for (Index run = 0; run < runs.count; ++run, buffer += runs.length * pitch) {
    T* const target = view.at(n, block.first, rows.begin, cols.begin) + run * runs.step;
    if (channel_step == 1) {
      const Index whole = lanes == kLanes ? runs.length : overrunnable(runs, lanes);
      copy_pixels(buffer, pitch, target, runs.pixel_step, whole, pitch);
      for (Index i = whole; i < runs.length; ++i)
        simd::store_first(target + i * runs.pixel_step, simd::load(buffer + i * pitch), lanes);
      continue;
    }
    for (Index at = 0; at < pitch; at += kLanes) {
      const ToPlanes<T> mover{buffer + at, pitch, target + at * channel_step, channel_step, lanes};
      if (runs.pixel_step == 1) {
        for_each_square(runs.length, mover);
      } else {
        for (Index i = 0; i < runs.length; ++i) mover.single(i, runs.pixel_step);
      }
    }
  }
}

}  // namespace DWCONV_TARGET
}  // namespace dwconv::detail
