// kernels: the register tile of the channel-parallel kernel. A lane is a channel, and a tile is a few
// neighbouring outputs. Each input is loaded once and feeds every output that uses it. Padding is skipped.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "dwconv/core/arithmetic.hpp"
#include "dwconv/core/params.hpp"
#include "dwconv/simd/cursor.hpp"
#include "dwconv/simd/vec.hpp"

namespace dwconv::detail {
inline namespace DWCONV_TARGET {

/// An element that is loaded into every lane.
template <class T>
struct Repeated {
  T value;
};

template <class T>
struct Unrepeated : Identity<T> {};
template <class T>
struct Unrepeated<Repeated<T>> : Identity<T> {};
template <class T>
constexpr bool kIsRepeated = !std::is_same_v<T, typename Unrepeated<T>::Type>;

template <class T>
DWCONV_INLINE Vec load_input(const T* source) {
  return simd::load(source);
}

template <class T>
DWCONV_INLINE Vec load_input(const Repeated<T>* source) {
  return simd::broadcast(reinterpret_cast<const T*>(source));
}

/// Tells which of the first 63 rows or columns of a window are not padding.
class RealMask {
 public:
  DWCONV_INLINE explicit RealMask(Range real) : bits_(below(real.end) & ~below(real.begin)) {}

  /// The same, counted from `first`; it covers that many fewer.
  [[nodiscard]] DWCONV_INLINE RealMask from(Index first) const {
    RealMask rest = *this;
    rest.bits_ >>= first;
    return rest;
  }

  DWCONV_INLINE bool operator()(int i) {
    keep_in_loop(bits_);
    return (bits_ >> i & 1U) != 0;
  }
  [[nodiscard]] DWCONV_INLINE bool none_after(int i) const { return bits_ >> i == 0; }

 private:
  DWCONV_INLINE static std::uint64_t below(Index bit) {
    return (std::uint64_t{1} << max(0, min(bit, 63))) - 1;
  }

  std::uint64_t bits_;
};

struct AllReal {
  DWCONV_INLINE bool operator()(int /*i*/) const { return true; }
  DWCONV_INLINE static bool none_after(int /*i*/) { return false; }
};

/// Tells the same of columns a run-time stride apart, which must be asked about in order.
class RealCounter {
 public:
  DWCONV_INLINE RealCounter(Range real, Index first, Index stride)
      : at_(first - real.begin - stride), size_(real.size()), stride_(stride) {}

  DWCONV_INLINE bool operator()(int /*i*/) {
    keep_in_loop(at_ += stride_);
    return static_cast<std::size_t>(at_) < static_cast<std::size_t>(size_);
  }
  [[nodiscard]] DWCONV_INLINE bool none_after(int /*i*/) const { return at_ >= 0; }

 private:
  Index at_, size_, stride_;
};

/// The sums of Rows x Width outputs, for one vector of channels. A tile that is not Ragged is of full width
/// and has at most half a kernel of padding on each side, so only its outermost inputs need a test.
template <int Rows, int Width, bool Ragged>
class ChannelTile {
 public:
  /// Sum t starts from source[min(t, count - 1) * step].
  template <class T>
  DWCONV_INLINE void load(const T* source, Index count, Index step) {
    DWCONV_UNROLL
    for (Index t = 0; t < Index{Rows} * Width; ++t) sums_[t] = simd::load(source + min(t, count - 1) * step);
  }

  /// Adds a whole window of Kh x Kw taps.
  template <int Kh, int Kw, int Stride, class T, class IsReal>
  DWCONV_INLINE void add_window(const float* taps, Cursor<const T> x, Index row_step, const Step<T>& step,
                                RealMask& real_rows, IsReal& real_cols) {
    DWCONV_UNROLL
    for (int row = 0; row < Rows - 1 + Kh; ++row) {
      if (is_real(row, Rows - 1 + Kh, Kh, real_rows)) add_row<Kw, Stride, Kh>(taps, x, step, real_cols, row);
      x.walk(row_step);
      if (Rows > 1) keep_in_loop(taps);  // or weights that two rows share are spilled, not loaded again
    }
  }

  /// Adds one row of inputs, the window's `row`, through Kw neighbouring taps of each kernel row that meets
  /// it.
  template <int Kw, int Stride, int Kh = 1, class T, class IsReal>
  DWCONV_INLINE void add_row(const float* taps, Cursor<const T> x, const Step<T>& step, IsReal&& real_cols,
                             int row = 0) {
    constexpr int kInputs = (Width - 1) * Stride + Kw;
    constexpr bool kShared =
        Kw > Stride || sizeof(T) < sizeof(float);  // otherwise an input can stay in memory
    constexpr bool kInPlace = kShared && (Ragged || simd::kReordersIntrinsics);
    const auto meets = [row](int sum_row) { return row >= sum_row && row - sum_row < Kh; };
    Vec weights[std::size_t{Rows} * Kw];
    DWCONV_UNROLL
    for (int i = 0; i < Rows * Kw; ++i) {
      weights[i] = meets(i / Kw) ? simd::pin(simd::load(taps + Index{(row - i / Kw) * Kw + i % Kw} * kLanes))
                                 : Vec(0.0F);
    }
    bool ended = false;  // not a break, which would keep clang from unrolling
    DWCONV_UNROLL
    for (int col = 0; col < kInputs; ++col) {
      if (ended) continue;
      const T* const pixel = step.visit(x, col);
      if (col % Stride >= Kw) continue;
      if (!is_real(col, kInputs, Kw, real_cols)) {
        // Where inputs have few multiply-adds each, jumping over them one by one would cost as much.
        ended = Ragged && Kw <= Stride + 1 && real_cols.none_after(col);
        continue;
      }
      const Vec input = kShared && !kInPlace ? simd::pin(load_input(pixel)) : load_input(pixel);
      DWCONV_UNROLL
      for (int i = Rows * Kw - 1; i >= 0; --i) {
        const int start = col - i % Kw;  // of the window that has this input under tap i
        if (!meets(i / Kw) || start < 0 || start % Stride != 0 || start / Stride >= Width) continue;
        Vec& sum = sums_[i / Kw * Width + start / Stride];
        if constexpr (kInPlace) {
          simd::accumulate(sum, input, weights[i]);
        } else {
          sum = simd::fma(input, weights[i], sum);
        }
      }
    }
  }

  DWCONV_INLINE void activate(const Activation& activation) { simd::activate(sums_, activation); }

  template <class T>
  DWCONV_INLINE void store(Cursor<T> y, Index count, Index row_step, const Step<T>& step) const {
    DWCONV_UNROLL
    for (int row = 0; row < Rows; ++row) {
      Cursor<T> at = y;
      DWCONV_UNROLL
      for (int t = 0; t < Width; ++t) {
        if (Ragged && t > 0 && DWCONV_UNLIKELY(t >= count)) break;
        simd::store(step.visit(at, t), sums_[row * Width + t]);
      }
      y.walk(row_step);
    }
  }

 private:
  template <class IsReal>
  DWCONV_INLINE static bool is_real(int i, int count, int kernel, IsReal& test) {
    return (!Ragged && i >= kernel / 2 && i < count - kernel / 2) || DWCONV_LIKELY(test(i));
  }

  Vec sums_[std::size_t{Rows} * Width];
};

}  // namespace DWCONV_TARGET
}  // namespace dwconv::detail
