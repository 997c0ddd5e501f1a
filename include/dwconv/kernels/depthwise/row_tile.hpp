// kernels: the width-parallel kernels. A lane is a column, and a kernel runs down one vector of columns.
// Rows of padding are skipped. Columns of padding are loaded from whatever lies there and masked to zero.
#pragma once

#include <cstddef>
#include <utility>

#include "dwconv/core/arithmetic.hpp"
#include "dwconv/core/geometry.hpp"
#include "dwconv/kernels/weights.hpp"
#include "dwconv/simd/cursor.hpp"
#include "dwconv/simd/vec.hpp"

namespace dwconv::detail {
inline namespace DWCONV_TARGET {

/// The inputs of one vector of columns, from `row` down. Only rows in [0, row_end) are read.
template <class T>
struct ColumnInput {
  Cursor<const T> at;
  Index row_step, row, row_end;
  Index prefetch_ahead;
  const simd::Mask* masks;  ///< one for each column of taps

  [[nodiscard]] DWCONV_INLINE bool is_real() const {
    return DWCONV_LIKELY(static_cast<std::size_t>(row) < static_cast<std::size_t>(row_end));
  }
  DWCONV_INLINE void skip(Index rows) {
    at.walk(rows * row_step);
    keep_in_loop(row += rows);
  }
};

template <class T, bool Activated>
struct ColumnOutput {
  Cursor<T> at;
  Index row_step, width;
  Index prefetch_ahead;
  const Activation& activation;

  template <int Stride, bool AtEdge>
  DWCONV_INLINE void put(Vec sum) {
    Vec result[] = {Stride == 2 ? simd::in_order(sum) : sum};
    if (Activated) simd::activate(result, activation);
    simd::store_up_to(at.get(), result[0], AtEdge ? width : kLanes);
    (at + prefetch_ahead).prefetch();
    at.walk(row_step);
  }
};

/// The inputs under the tap that is `offset` elements into the window of each lane.
template <int Stride, class T>
DWCONV_INLINE Vec load_tap(Cursor<const T> x, Index offset, bool shares_previous = false) {
  if constexpr (Stride == 1) {
    return simd::load((x + offset).get());
  } else {
    const T* const pair = (x + (shares_previous ? offset - 1 : offset)).get();
    const Vec low = simd::load(pair);
    const Vec high = simd::load(pair + kLanes);
    return shares_previous ? simd::odds(low, high) : simd::evens(low, high);
  }
}

/// The weights of one plane: one lane of the packed ones, or, for a flat NHWC image, its channels repeated.
struct PlaneWeights {
  simd::Lanes repeated;
  PackedWeights packed;
  Index lane;  ///< negative for a flat image

  [[nodiscard]] DWCONV_INLINE Vec spread(const float* vector) const {
    return lane >= 0 ? Vec(vector[lane]) : simd::permute(simd::load(vector), repeated);
  }
};

/// A K x K kernel whose weights stay in registers. Each input row is loaded once and added to all the output
/// rows that are under way.
template <int K, int Stride>
class SlidingKernel {
 public:
  static constexpr int kStride = Stride;
  static constexpr bool kSparesMasks =
      K <= 5 && !simd::kCompact;  ///< it has a second copy, for inner vectors
  static constexpr int kUnderWay = (K + Stride - 1) / Stride;

  DWCONV_INLINE SlidingKernel(const PlaneWeights& weights, const Axis& /*rows*/, const Axis& cols)
      : bias_(weights.spread(weights.packed.bias)), tap_step_(Stride == 1 ? cols.dilation : 1) {
    DWCONV_UNROLL
    for (Index tap = 0; tap < Index{K} * K; ++tap)
      weights_[tap] = weights.spread(weights.packed.taps + tap * kLanes);
  }

  /// Needs at least kUnderWay - 1 rows.
  template <bool AtEdge, class T, class Output>
  DWCONV_INLINE void run(ColumnInput<T> x, Output y, Index rows) const {
    constexpr int kOldest = kUnderWay - 1;
    Vec sums[std::size_t{kUnderWay}];
    DWCONV_UNROLL
    for (int age = 0; age < kUnderWay; ++age) sums[age] = bias_;
    DWCONV_UNROLL
    for (int oldest = 0; oldest < kOldest; ++oldest) step<AtEdge>(sums, 0, oldest, x, y);
    // Here only the very last row can be padding. Unrolled, the sums need not move between registers.
    Index left = rows - kOldest;
    const bool ends_in_padding = Stride > 1 && left > 0 && x.row + left * Stride > x.row_end;
    left -= ends_in_padding ? 1 : 0;
    x.row += left * Stride;
    if constexpr (K == 3) {
      for (; left >= kUnderWay; left -= kUnderWay) {
        DWCONV_UNROLL
        for (int i = 0; i < kUnderWay; ++i) step<AtEdge, false>(sums, 0, kOldest, x, y);
      }
    }
    for (; left > 0; --left) step<AtEdge, false>(sums, 0, kOldest, x, y);
    if (ends_in_padding) step<AtEdge>(sums, 0, kOldest, x, y);
    DWCONV_UNROLL
    for (int youngest = 1; youngest <= kOldest; ++youngest) step<AtEdge>(sums, youngest, kOldest, x, y);
  }

 private:
  /// Takes Stride input rows. The sum of age a has had a * Stride kernel rows so far.
  template <bool AtEdge, bool Tested = true, class T, class Output>
  DWCONV_INLINE void step(Vec* sums, int youngest, int oldest, ColumnInput<T>& x, Output& y) const {
    DWCONV_UNROLL
    for (int s = 0; s < Stride; ++s) {
      if (youngest * Stride + s < K && (!Tested || x.is_real())) {
        DWCONV_UNROLL
        for (int v = 0; v < K; ++v) {
          // Taps pair up from the middle one, whose loads are aligned under the usual padding.
          Vec input =
              load_tap<Stride>(x.at, v * (Stride == 1 ? tap_step_ : 1), v > 0 && (v + (K - 1) / 2) % 2 == 1);
          input = simd::pin(AtEdge ? simd::keep(input, x.masks[v]) : input);
          DWCONV_UNROLL
          for (int age = kUnderWay - 1; age >= 0; --age) {
            const int u = age * Stride + s;
            if (age >= youngest && age <= oldest && u < K)
              sums[age] = simd::fma(input, weights_[u * K + v], sums[age]);
          }
        }
        (x.at + x.prefetch_ahead).prefetch();
        if (Stride * sizeof(T) * kLanes > 64) (x.at + x.prefetch_ahead + kLanes).prefetch();
      }
      Tested ? x.skip(1) : x.at.walk(x.row_step);
    }
    if (oldest == kUnderWay - 1) y.template put<Stride, AtEdge>(sums[oldest]);
    grow_older(sums, std::make_index_sequence<kUnderWay - 1>{});
  }

  /// As a loop, clang would turn this into a memmove, and leave the sums in memory.
  template <std::size_t... Younger>
  DWCONV_INLINE void grow_older(Vec* sums, std::index_sequence<Younger...> /*ages*/) const {
    ((sums[kUnderWay - 1 - Younger] = sums[kUnderWay - 2 - Younger]), ...);
    sums[0] = bias_;
  }

  Vec weights_[std::size_t{K} * K];
  Vec bias_;
  Index tap_step_;
};

/// A kernel of any size and vertical stride: one tap at a time, on a tile of rows.
template <int Stride>
class TapwiseKernel {
 public:
  static constexpr int kStride = Stride;
  static constexpr bool kSparesMasks = false;

  DWCONV_INLINE TapwiseKernel(const PlaneWeights& weights, const Axis& rows, const Axis& cols)
      : weights_(weights), rows_(rows), cols_(cols) {}

  template <bool AtEdge, class T, class Output>
  DWCONV_INLINE void run(ColumnInput<T> x, Output y, Index rows) const {
    constexpr Index kTile = 8;
    for (; rows >= kTile; rows -= kTile) tile<kTile, AtEdge>(x, y);
    for (; rows >= 3; rows -= 3) tile<3, AtEdge>(x, y);
    for (; rows >= 1; rows -= 1) tile<1, AtEdge>(x, y);
  }

 private:
  template <std::size_t Rows, bool AtEdge, class T, class Output>
  DWCONV_INLINE void tile(ColumnInput<T>& x, Output& y) const {
    Vec sums[Rows];
    DWCONV_UNROLL
    for (std::size_t t = 0; t < Rows; ++t) sums[t] = weights_.spread(weights_.packed.bias);
    const float* tap = weights_.packed.taps;
    for (Index u = 0; u < rows_.kernel; ++u, x.skip(1)) {
      for (Index v = 0; v < cols_.kernel; ++v, tap += kLanes) {
        const Vec weight = weights_.spread(tap);
        ColumnInput<T> at = x;
        at.at = at.at + v * cols_.dilation;
        DWCONV_UNROLL
        for (std::size_t t = 0; t < Rows; ++t) {
          if (at.is_real()) {
            const Vec input = load_tap<Stride>(at.at, 0);
            sums[t] = simd::fma(AtEdge ? simd::keep(input, x.masks[v]) : input, weight, sums[t]);
          }
          at.skip(rows_.stride);
        }
      }
    }
    x.skip(Index{Rows} * rows_.stride - rows_.kernel);
    DWCONV_UNROLL
    for (std::size_t t = 0; t < Rows; ++t) y.template put<Stride, AtEdge>(sums[t]);
  }

  PlaneWeights weights_;
  Axis rows_, cols_;
};

}  // namespace DWCONV_TARGET
}  // namespace dwconv::detail
