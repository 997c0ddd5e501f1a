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

/// Calls move(offset, count, is_whole) for each square of kLanes pixels. The last overlaps its neighbour.
template <class Move>
DWCONV_INLINE void for_each_square(Index length, Move move) {
  if (length < kLanes) return move(0, length, std::false_type{});
  for (Index next = 0; next < length; next += kLanes)
    move(min(next, length - kLanes), kLanes, std::true_type{});
}

/// From planes, which are `planes[l]` elements from the source, by transposing.
template <class T>
void gather_planar(const T* source, const Index* planes, Runs runs, float* buffer, Index pitch) {
  for (Index run = 0; run < runs.count; ++run) {
    for_each_square(
        runs.length, [&](Index first, Index count, auto whole) __attribute__((always_inline)) {
          const T* const pixels = source + run * runs.step + first;
          Vec square[kLanes];
          DWCONV_UNROLL
          for (int l = 0; l < kLanes; ++l)
            square[l] = whole ? simd::load(pixels + planes[l]) : simd::load_first(pixels + planes[l], count);
          simd::transpose(square);
          Cursor target(buffer + (run * runs.length + first) * pitch);
          DWCONV_UNROLL
          for (int i = 0; i < kLanes; ++i) {
            if (whole || i < count) simd::store(target.get(), square[i]);
            target.walk(pitch);
          }
        });
  }
}

/// From pixels that have `channels` contiguous channels, of which lane l takes the one at `offsets[l]`.
template <class T>
void gather_permuted(const T* source, Index channels, const Index* offsets, Runs runs, float* buffer,
                     Index pitch) {
  const Index first = max(0, min(offsets[0], channels - kLanes));
  const simd::Lanes order = simd::lanes_from([&](int l) { return offsets[l] - first; });
  // Where pixels touch, a load may run on into the next ones.
  const Index whole = channels >= kLanes            ? runs.length
                      : runs.pixel_step == channels ? runs.length - (kLanes - 1) / channels
                                                    : 0;
  for (Index run = 0; run < runs.count; ++run) {
    Cursor pixel(source + run * runs.step + first);
    const auto copy = [&](Index count, auto load) {
#pragma GCC unroll 4
      for (; count > 0; --count, buffer += pitch, pixel = pixel + runs.pixel_step)
        simd::store(buffer, load(pixel.get()));
    };
    if (offsets[0] == offsets[kLanes - 1] && std::is_same_v<T, float>) {
      copy(runs.length, [&](const T* at) { return Vec(read(at + (offsets[0] - first))); });
      continue;
    }
    copy(whole, [&](const T* at) { return simd::permute(simd::load(at), order); });
    copy(runs.length - max(whole, 0),
         [&](const T* at) { return simd::permute(simd::load_first(at, channels), order); });
  }
}

/// From pixels whose channels are contiguous and fill the vectors. Memory is read in order.
template <class T>
void gather_contiguous(const T* source, Index channels, Runs runs, float* buffer, Index pitch) {
  for (Index run = 0; run < runs.count; ++run) {
    for (Index i = 0; i < runs.length; ++i, buffer += pitch) {
      const T* const pixel = source + run * runs.step + i * runs.pixel_step;
      for (Index c = 0; c < channels; c += kLanes) simd::store(buffer + c, simd::load(pixel + c));
    }
  }
}

/// Channel c of the block is read from channel c / multiplier of the view. Lanes past the block's count get
/// other elements of the view, or zero.
template <class T>
DWCONV_NOINLINE void gather(const TensorView<const T>& view, Index n, ChannelBlock block, Index multiplier,
                            Range rows, Range cols, float* buffer) {
  const Index channel_step = view.strides().c;
  const T* const source = view.at(n, 0, rows.begin, cols.begin);
  const Runs runs = runs_of(view.strides(), rows.size(), cols.size());
  const Index pitch = block.pitch();
  if (channel_step == 1 && multiplier == 1 && block.count >= kLanes) {
    return gather_contiguous(source + block.first, block.count, runs, buffer, pitch);
  }
  for (Index at = 0; at < pitch; at += kLanes) {
    Index offsets[kLanes];
    for (Index l = 0; l < kLanes; ++l)
      offsets[l] = floor_div(block.first + min(at + l, block.count - 1), multiplier) * channel_step;
    if (channel_step == 1) {
      gather_permuted(source, view.shape().c, offsets, runs, buffer + at, pitch);
    } else if (runs.pixel_step == 1 && runs.length > 2) {
      gather_planar(source, offsets, runs, buffer + at, pitch);
    } else {
      float* target = buffer + at;
      for (Index run = 0; run < runs.count; ++run) {
        for (Index i = 0; i < runs.length; ++i, target += pitch) {
          for (Index l = 0; l < kLanes; ++l)
            target[l] = read(source + run * runs.step + i * runs.pixel_step + offsets[l]);
        }
      }
    }
  }
}

template <class T>
DWCONV_INLINE void scatter_planar(const float* buffer, Index pitch, Index length, T* target, Index plane_step,
                                  Index planes) {
  for_each_square(
      length, [&](Index first, Index count, auto whole) __attribute__((always_inline)) {
        Vec square[kLanes];
        Cursor source(buffer + first * pitch);
        DWCONV_UNROLL
        for (int i = 0; i < kLanes; ++i) {
          square[i] = whole || i < count ? simd::load(source.get()) : Vec(0.0F);
          source.walk(pitch);
        }
        simd::transpose(square);
        Cursor plane(target + first);
        DWCONV_UNROLL
        for (int l = 0; l < kLanes; ++l) {
          if (__builtin_expect(l >= planes, 0)) break;
          simd::store_up_to(plane.get(), square[l], whole ? kLanes : count);
          plane.walk(plane_step);
        }
      });
}

/// The reverse of gather, for a view that has stride 1 on C or on W.
template <class T>
DWCONV_NOINLINE void scatter(const float* buffer, const TensorView<T>& view, Index n, ChannelBlock block,
                             Range rows, Range cols) {
  const Index channel_step = view.strides().c;
  const Runs runs = runs_of(view.strides(), rows.size(), cols.size());
  const Index pitch = block.pitch();
  const Index lanes = block.lanes();
  // Where pixels touch, a store may run on into the next ones, which are written after it.
  const Index whole = lanes == kLanes            ? runs.length
                      : runs.pixel_step == lanes ? runs.length - (kLanes - 1) / lanes
                                                 : 0;
  for (Index at = 0; at < pitch; at += kLanes) {
    for (Index run = 0; run < runs.count; ++run) {
      const float* const source = buffer + run * runs.length * pitch + at;
      T* const target = view.at(n, block.first + at, rows.begin, cols.begin) + run * runs.step;
      if (channel_step == 1) {
        Index i = 0;
        for (; i < whole; ++i) simd::store(target + i * runs.pixel_step, simd::load(source + i * pitch));
        for (; i < runs.length; ++i)
          simd::store_first(target + i * runs.pixel_step, simd::load(source + i * pitch), lanes);
      } else if (runs.pixel_step == 1) {
        scatter_planar(source, pitch, runs.length, target, channel_step, lanes);
      } else {
        for (Index i = 0; i < runs.length; ++i) {
          for (Index l = 0; l < lanes; ++l)
            write(target + i * runs.pixel_step + l * channel_step, T(source[i * pitch + l]));
        }
      }
    }
  }
}

}  // namespace DWCONV_TARGET
}  // namespace dwconv::detail
