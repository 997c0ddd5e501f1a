// kernels: int8 pointwise on vectors. A word is kDepth neighbouring input channels, and is broadcast.
// A packed block is its header, with the excess taken off the bias, and then its words.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "dwconv/core/pointwise.hpp"
#include "dwconv/core/split.hpp"
#include "dwconv/kernels/int8/block.hpp"

namespace dwconv::detail {
inline namespace DWCONV_TARGET {

/// The words of depth that are taken in one pass.
constexpr Index kPassWords = 128;
constexpr int kTilePixels = simd::kRegisters >= 32 ? 6 : 5;
constexpr int kTileVectors = simd::kRegisters / 8;

/// The words of one pixel, or of one output channel's weights.
struct WordRow {
  simd::WordPart parts[kPassWords * kDepth];

  DWCONV_INLINE std::int32_t operator[](Index k) const {
    std::int32_t word = 0;
    std::memcpy(&word, parts + k * kDepth, sizeof word);
    return word;
  }
};

/// Copies `count` values to each of some rows, and fills their last words with zeros.
DWCONV_INLINE void make_words(const std::int8_t* source, ByteSteps step, Index count, int offset,
                              WordRow* rows, Index row_count) {
  constexpr Index kPiece = 16;
  const auto part = [offset](std::int8_t value) { return static_cast<simd::WordPart>(value + offset); };
  const bool in_pieces = step.channel == 1 && count >= kPiece;
  for (Index i = 0; i < row_count; ++i) {
    std::memset(rows[i].parts + (count - 1) / kDepth * kDepth, 0, sizeof(std::int32_t));
    for (Index next = 0; in_pieces && next < count; next += kPiece) {
      const Index first = min(next, count - kPiece);
      simd::WordPart piece[kPiece];
      for (Index c = 0; c < kPiece; ++c) piece[c] = part(source[i * step.pixel + first + c]);
      std::memcpy(rows[i].parts + first, piece, sizeof piece);
    }
  }
  for (Index c = 0; !in_pieces && c < count; ++c) {
    for (Index i = 0; i < row_count; ++i) rows[i].parts[c] = part(source[i * step.pixel + c * step.channel]);
  }
}

/// Packs at most kPassWords words, and takes their excess off `start`.
inline void pack_inputs(const Filter<std::int8_t>& filter, const Block& block, Range inputs, Words* words,
                        Words& start) {
  const Index count = ceil_div(inputs.size(), kDepth);
  for (Index lane = 0; lane < kBlock; ++lane) {
    WordRow row;
    make_words(filter.weight.at(block.channel(simd::byte_of(lane)), inputs.begin, 0, 0),
               {0, filter.weight.strides().c}, inputs.size(), 0, &row, 1);
    for (Index k = 0; k < count; ++k) words[k].lanes[lane] = row[k];
  }
  Words excess;
  find_excess(words, count, filter.quantization, excess);
  for (Index vector = 0; vector < 4; ++vector) start.set(vector, start[vector] - excess[vector]);
}

DWCONV_INLINE Range pass_at(Index first, Index depth) {
  return {first, min(first + kPassWords * kDepth, depth)};
}

inline Index packed_pointwise_size(const Shape& weight, Index /*groups*/) {
  return capped_product(round_up(weight.n, kBlock), kHeaderWords + ceil_div(weight.c, kDepth));
}

inline void pack_pointwise(Filter<std::int8_t>& filter, std::int32_t* packed) {
  const Shape& weight = filter.weight.shape();
  auto* next = reinterpret_cast<Words*>(packed);
  for (Index index = 0; index < blocks_of({0, weight.n}).end; ++index) {
    const Block block = Block::at(index, weight.n, false);
    auto& header = *reinterpret_cast<BlockHeader*>(next);
    pack_header(filter, block, header);
    next += kHeaderWords;
    for (Range pass{}; pass.end < weight.c; next += ceil_div(pass.size(), kDepth)) {
      pass = pass_at(pass.end, weight.c);
      pack_inputs(filter, block, pass, next, header.bias);
    }
  }
  leave_callers_arrays(filter, packed);
}

/// Adds `count` words to the sums of whole tiles of pixels.
DWCONV_NOINLINE inline void add_products(const WordRow* inputs, const Words* weights, Index count,
                                         Index pixels, Words* sums) {
  for (Index first = 0; first < pixels; first += kTilePixels) {
    for (Index vector = 0; vector < 4; vector += kTileVectors) {
      Ints tile[kTilePixels * kTileVectors];
      DWCONV_UNROLL
      for (Index i = 0; i < Index{kTilePixels} * kTileVectors; ++i)
        tile[i] = sums[first + i / kTileVectors][vector + i % kTileVectors];
      for (Index k = 0; k < count; ++k) {
        DWCONV_UNROLL
        for (Index i = 0; i < Index{kTilePixels} * kTileVectors; ++i) {
          simd::dot(tile[i], Ints(inputs[first + i / kTileVectors][k]),
                    weights[k][vector + i % kTileVectors]);
        }
      }
      DWCONV_UNROLL
      for (Index i = 0; i < Index{kTilePixels} * kTileVectors; ++i)
        sums[first + i / kTileVectors].set(vector + i % kTileVectors, tile[i]);
    }
  }
}

class PointwiseRun {
 public:
  DWCONV_INLINE PointwiseRun(const Problem<std::int8_t>& problem, const Filter<std::int8_t>& filter)
      : problem_(problem),
        filter_(filter),
        depth_(filter.weight.shape().c),
        one_pass_(depth_ <= kPassWords * kDepth) {}

  /// Some pixels of one row.
  void run(Index n, Index row, Range cols) {
    const Range blocks = blocks_of(problem_.channels);
    staged_ = nullptr;
    for (Index index = blocks.begin; index < blocks.end; ++index) {
      const Block block = Block::at(index, filter_.weight.shape().n, false);
      const BlockHeader& header = fetch_header(index, block);
      const BlockWriter writer(header, filter_.quantization, block, problem_.y.strides());
      for (Index col = cols.begin; col < cols.end; col += kPixels) {
        const Index pixels = min(kPixels, cols.end - col);
        sum(problem_.x.at(n, 0, row, col), pixels, block, header);
        writer.write(sums_, pixels, problem_.y.at(n, block.first, row, col));
      }
    }
  }

  static constexpr Index kPixels = kRowPixels / kTilePixels * kTilePixels;

 private:
  const BlockHeader& fetch_header(Index index, const Block& block) {
    if (filter_.packed != nullptr) {
      return *reinterpret_cast<const BlockHeader*>(
          filter_.packed + index * kBlock * (kHeaderWords + ceil_div(depth_, kDepth)));
    }
    pack_header(filter_, block, header_);
    if (one_pass_) pack_inputs(filter_, block, {0, depth_}, weights_, header_.bias);
    return header_;
  }

  void sum(const std::int8_t* x, Index pixels, const Block& block, const BlockHeader& header) {
    const Strides& step = problem_.x.strides();
    const Index rounded = round_up(pixels, kTilePixels);
    for (Index vector = 0; vector < 4; ++vector) {
      const Ints bias = header.bias[vector];
      for (Index i = 0; i < rounded; ++i) sums_[i].set(vector, bias);
    }
    for (Range pass{}; pass.end < depth_;) {
      pass = pass_at(pass.end, depth_);
      const Words* weights = weights_;
      if (filter_.packed != nullptr) {
        weights = reinterpret_cast<const Words*>(&header + 1) + pass.begin / kDepth;
      } else if (!one_pass_) {
        Words start{};
        pack_inputs(filter_, block, pass, weights_, start);
        for (Index i = 0; i < 4 * rounded; ++i) sums_[i / 4].set(i % 4, sums_[i / 4][i % 4] + start[i % 4]);
      }
      if (!one_pass_ || staged_ != x || staged_pixels_ < pixels) {
        make_words(x + pass.begin * step.c, {step.w, step.c}, pass.size(), simd::kInputOffset, inputs_,
                   pixels);
        for (Index i = pixels; i < rounded; ++i) {
          std::memset(inputs_[i].parts, 0,
                      static_cast<std::size_t>(ceil_div(pass.size(), kDepth)) * sizeof(std::int32_t));
        }
      }
      add_products(inputs_, weights, ceil_div(pass.size(), kDepth), pixels, sums_);
    }
    staged_ = x;
    staged_pixels_ = pixels;
  }

  BlockHeader header_;
  Words weights_[kPassWords];
  Words sums_[kPixels];
  WordRow inputs_[kPixels];
  const Problem<std::int8_t>& problem_;
  const Filter<std::int8_t>& filter_;
  Index depth_;
  bool one_pass_;
  const std::int8_t* staged_ = nullptr;
  Index staged_pixels_ = 0;
};

inline void run_pointwise(Problem<std::int8_t>& problem, const Filter<std::int8_t>& filter,
                          Span<float> /*stage*/) {
  flatten(problem);
  PointwiseRun run(problem, filter);
  // Packed weights are cheap to go through again, and inputs are then staged once. Others are packed each
  // time.
  const bool staged_once = filter.packed != nullptr && filter.weight.shape().c <= kPassWords * kDepth;
  const Size2d whole{problem.rows.out, problem.cols.out};
  for (Index n = 0; n < problem.y.shape().n; ++n) {
    for_each_patch(whole, {1, PointwiseRun::kPixels * (staged_once ? 1 : 32)},
                   [&](Range rows, Range cols) { run.run(n, rows.begin, cols); });
  }
}

}  // namespace DWCONV_TARGET
}  // namespace dwconv::detail
