// kernels: turns a row of x into words, each of kDepth neighbouring taps, with the zero point for padding.
// Neighbouring outputs then find their words side by side, whatever the stride and dilation.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "dwconv/core/problem.hpp"
#include "dwconv/kernels/int8/block.hpp"

namespace dwconv::detail {
inline namespace DWCONV_TARGET {

/// Word k of a kernel row reads what word k - phases reads `shift` outputs later, so the two share their
/// inputs.
struct Sharing {
  Index words, phases, shift;
  Index overlap;  ///< how much longer than a strip that makes a phase

  DWCONV_INLINE static Sharing of(const Axis& cols, Index words, const Block& block) {
    const Index stride = cols.stride * block.pixels;
    for (Index phases = 1; phases < words; ++phases) {
      const Index reach = phases * kDepth * cols.dilation;
      const Index shift = floor_div(reach, stride);
      if (shift * stride == reach && shift <= min(cols.out, 8))
        return {words, phases, shift, floor_div(words - 1, phases) * shift};
    }
    return {words, words, 0, 0};
  }
};

/// Where a block's bytes do not lie in x as they do in a vector, a strip's inputs are first copied to a line.
constexpr Index kLineBytes = 4608;

DWCONV_INLINE bool needs_line(const Problem<std::int8_t>& problem, const Block& block) {
  return block.channels < kBlock || problem.multiplier > 1 || problem.x.strides().c != 1;
}

DWCONV_INLINE Range inputs_of(const Problem<std::int8_t>& problem, const Block& block) {
  return {floor_div(block.first, problem.multiplier),
          floor_div(block.first + block.channels - 1, problem.multiplier) + 1};
}

/// Where a byte of a block's first Words is found in the line. Bytes past its pixels repeat the last one.
DWCONV_INLINE Index source_of(const Problem<std::int8_t>& problem, const Block& block, Index byte) {
  const Range inputs = inputs_of(problem, block);
  const Index used = min(byte, block.pixels * block.channels - 1);
  const Index pixel = used < block.channels ? 0 : used / block.channels;
  return pixel * problem.cols.stride * inputs.size() +
         floor_div(block.first + used - pixel * block.channels, problem.multiplier) - inputs.begin;
}

/// Each 16 bytes of a vector are gathered from at most 32 of the line, which limits the pixels at a stride.
inline Block with_stride(Block block, const Problem<std::int8_t>& problem) {
  if (problem.cols.stride > 4) block.pixels = 1;
  for (Index byte = 0; byte < kBlock && block.pixels > 1; byte += 16) {
    while (source_of(problem, block, byte + 15) - source_of(problem, block, byte) >= 32) --block.pixels;
  }
  return block;
}

class RowStage {
 public:
  DWCONV_INLINE RowStage(const Problem<std::int8_t>& problem, const Block& block, std::int32_t zero_point)
      : problem_(problem), inputs_(inputs_of(problem, block)), stride_(problem.cols.stride * block.pixels) {
    simd::store_as(padding_, Bytes(static_cast<std::int8_t>(zero_point)));
    if (needs_line(problem, block)) plan_gather(block);
  }

  [[nodiscard]] DWCONV_INLINE Index first_input() const { return inputs_.begin; }

  /// Each row will give `length` Words for each phase. The first starts at column `start`.
  DWCONV_INLINE void start_strip(Index start, Index phases, Index length) {
    start_ = start;
    phases_ = phases;
    length_ = length;
    if (loads_ == Loads::from_x) return;
    const Index span =
        length * stride_ - problem_.cols.stride + (phases * kDepth - 1) * problem_.cols.dilation + 1;
    real_ = steps_inside(start, 1, span, problem_.cols.in);
    const auto pad = [this](Index begin, Index end) {
      std::memset(line_ + begin, padding_[0], static_cast<std::size_t>(end - begin));
    };
    pad(0, real_.begin * inputs_.size());
    pad(real_.end * inputs_.size(), span * inputs_.size() + kBlock + 32);
  }

  DWCONV_INLINE void stage(const std::int8_t* row, Words* words) {
    if (loads_ != Loads::from_x) return stage_by_line(row, words);
    const Axis& cols = problem_.cols;
    const Index pitch = problem_.x.strides().w;
    const auto columns = static_cast<std::size_t>(cols.in);
    const std::int8_t* const padding = padding_;
    interleave_all(Cursor(row) + start_ * pitch, pitch, words, [=](Cursor<const std::int8_t> at, Index col) {
      return simd::load_as<Bytes>(DWCONV_LIKELY(static_cast<std::size_t>(col) < columns) ? at.get()
                                                                                         : padding);
    });
  }

 private:
  enum class Loads { from_x, from_line, gathered, gathered_twice };
  static constexpr Index kPieces = kBlock / 16;

  template <class Load>
  DWCONV_INLINE void interleave_all(Cursor<const std::int8_t> first, Index pitch, Words* words,
                                    Load load) const {
    const Index dilation = problem_.cols.dilation;
    const Index stride = stride_;
    const Index length = length_;
    for (Index phase = 0, phases = phases_; phase < phases; ++phase) {
      Cursor<const std::int8_t> x = first + phase * kDepth * dilation * pitch;
      Index col = start_ + phase * kDepth * dilation;
      for (const Words* const end = words + length; words != end;
           ++words, x.walk(stride * pitch), col += stride) {
        Bytes taps[kDepth];
        DWCONV_UNROLL
        for (Index tap = 0; tap < kDepth; ++tap)
          taps[tap] = load(x + tap * dilation * pitch, col + tap * dilation);
        Ints four[4];
        simd::interleave(taps, four);
        DWCONV_UNROLL
        for (Index vector = 0; vector < 4; ++vector) words->set(vector, four[vector]);
      }
    }
  }

  DWCONV_NOINLINE void stage_by_line(const std::int8_t* row, Words* words) {
    const Strides& x = problem_.x.strides();
    const Index pitch = inputs_.size();
    if (real_.size() > 0) {
      copy_bytes(row + (start_ + real_.begin) * x.w, {x.w, x.c}, line_ + real_.begin * pitch, {pitch, 1},
                 real_.size(), pitch);
    }
    const auto run = [&](auto load) __attribute__((always_inline)) {
      interleave_all(Cursor<const std::int8_t>(line_), pitch, words,
                     [=](Cursor<const std::int8_t> at, Index /*col*/) { return load(at.get()); });
    };
    if (loads_ == Loads::from_line)
      return run([](const std::int8_t* at) { return simd::load_as<Bytes>(at); });
    const auto gather = [pieces = pieces_](const std::int8_t* at, Bytes order) {
      return simd::gather_bytes(at, pieces.offsets, order);
    };
    const auto near = simd::load_as<Bytes>(order_[0]);
    const auto far = simd::load_as<Bytes>(order_[1]);
    if (loads_ == Loads::gathered) return run([=](const std::int8_t* at) { return gather(at, near); });
    run([=](const std::int8_t* at) { return gather(at, near) | gather(at + 16, far); });
  }

  void plan_gather(const Block& block) {
    const bool in_order = problem_.multiplier == 1 && (block.pixels == 1 || problem_.cols.stride == 1);
    loads_ = in_order ? Loads::from_line : Loads::gathered;
    for (Index byte = 0; !in_order && byte < kBlock; ++byte) {
      const Index source = source_of(problem_, block, byte);
      if (byte % 16 == 0) pieces_.offsets[byte / 16] = source;
      const Index offset = source - pieces_.offsets[byte / 16];
      order_[0][byte] = static_cast<std::int8_t>(offset < 16 ? offset : -1);
      order_[1][byte] = static_cast<std::int8_t>(offset < 16 ? -1 : offset - 16);
      if (offset >= 16) loads_ = Loads::gathered_twice;
    }
  }

  const Problem<std::int8_t>& problem_;
  Range inputs_;
  Index stride_;  ///< between Words
  Loads loads_ = Loads::from_x;
  Index start_ = 0, phases_ = 0, length_ = 0;
  Range real_{};  ///< the pixels of the line that are not padding
  struct {
    Index offsets[kPieces];
  } pieces_{};
  std::int8_t order_[2][kBlock];
  std::int8_t padding_[kBlock];
  std::int8_t line_[kLineBytes + kBlock + 32];
};

}  // namespace DWCONV_TARGET
}  // namespace dwconv::detail
