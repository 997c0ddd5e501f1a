// kernels: one block of int8 depthwise. Rows of x are staged into a ring, once for all the output rows that
// read them.
#pragma once

#include <cstdint>

#include "dwconv/core/split.hpp"
#include "dwconv/kernels/grids.hpp"
#include "dwconv/kernels/int8/depthwise_weights.hpp"
#include "dwconv/kernels/int8/row_stage.hpp"
#include "dwconv/kernels/int8/word_tile.hpp"

namespace dwconv::detail {
inline namespace DWCONV_TARGET {

constexpr Index kRingWords = 32768 / sizeof(Words);
constexpr Index kMostTerms = 128;

/// How a block is cut up so that its staged rows fit in the ring.
struct RingPlan {
  TapLines lines;
  Sharing sharing;
  Index width;  ///< of a strip, in Words
  Index slots;  ///< kernel rows that are added in one pass

  DWCONV_INLINE RingPlan(const Problem<std::int8_t>& problem, const Filter<std::int8_t>& filter,
                         const Block& block)
      : lines(TapLines::of(filter.weight.shape())), sharing(Sharing::of(problem.cols, lines.words, block)) {
    const Axis& cols = problem.cols;
    const Index whole = ceil_div(cols.out, block.pixels);
    Index most = kRowPixels;
    if (needs_line(problem, block)) {
      // Any block may have one input more than this one.
      const Index room = kLineBytes / min(inputs_of(problem, block).size() + 1, kBlock) -
                         (sharing.phases * kDepth - 1) * cols.dilation - 1;
      most = min(most, (room / cols.stride + 1) / block.pixels - sharing.overlap);
    }
    const auto widest = [&](Index rows) {
      return min(kRingWords / (rows * sharing.phases) - sharing.overlap, most);
    };
    const Index weight_room = filter.packed != nullptr ? kMaxSize : BlockWeights::kRoom / (1 + lines.words);
    slots = lines.pieces > 1 ? 1 : min(min(lines.rows, weight_room), kMostTerms / lines.words);
    // A ring that holds a whole window stages each row once, which is worth narrow strips.
    const bool holds_window = slots == lines.rows && widest(slots) >= min(whole, 6);
    width = even_piece(whole, widest(holds_window ? slots : 1));
    slots = min(slots, kRingWords / (sharing.phases * (width + sharing.overlap)));
  }
};

/// One block of channels.
class BlockRun {
 public:
  DWCONV_INLINE BlockRun(const Problem<std::int8_t>& problem, const Filter<std::int8_t>& filter,
                         const RingPlan& plan, Index index, const Block& block)
      : weights_(filter, plan.lines, index, block),
        stage_(problem, block, filter.quantization.fixed.input_zero_point),
        writer_(weights_.header(), filter.quantization, block, problem.y.strides()),
        problem_(problem),
        plan_(plan),
        block_(block) {}

  /// Computes some rows of one grid in some images. Its rows are those of y from `first_row` on, `row_step`
  /// apart.
  DWCONV_NOINLINE void run(Range images, const Grid& grid, Range rows, Index first_row, Index row_step) {
    const Index out = problem_.cols.out;
    const Index y_step = row_step * problem_.y.strides().h;
    x_step_ = problem_.x.strides().h * problem_.rows.dilation;
    for (Index col = 0; col < out; col += plan_.width * block_.pixels) {
      const Index pixels = min(plan_.width * block_.pixels, out - col);
      start_strip(problem_.cols.start(col), ceil_div(pixels, block_.pixels));
      for (Index n = images.begin; n < images.end; ++n) {
        x_ = problem_.x.at(n, stage_.first_input(), grid.first_input, 0);
        std::int8_t* const y = problem_.y.at(n, block_.first, first_row, col);
        staged_end_ = 0;
        for (Index row = rows.begin; row < rows.end; ++row) {
          sum_row(grid.axis.start(row), grid.axis.real_taps(row));
          writer_.write(sums_, pixels, y + row * y_step);
        }
      }
    }
  }

 private:
  using Tiles = void (*)(const Terms&, Range, Words*);

  DWCONV_INLINE void start_strip(Index start, Index width) {
    const Sharing sharing = plan_.sharing;
    start_ = start;
    const Index length = width + sharing.overlap;
    stage_.start_strip(start, sharing.phases, length);
    if (width == width_) return;
    width_ = width;
    slot_size_ = sharing.phases * length;
    // Twice round the ring, so that a window that starts anywhere has its terms in order.
    const Index count = plan_.slots * sharing.words;
    for (Index term = 0; term < count; ++term) {
      inputs_[term] = inputs_[count + term] =
          term >= sharing.words    ? inputs_[term - sharing.words] + slot_size_
          : term >= sharing.phases ? inputs_[term - sharing.phases] + sharing.shift
                                   : ring_ + term * length;
    }
    // Tiles differ by at most one output, so that none is thin.
    static constexpr Tiles kTiles[] = {nullptr,      add_terms<1>, add_terms<2>, add_terms<3>, add_terms<4>,
                                       add_terms<5>, add_terms<6>, add_terms<7>, add_terms<8>};
    const Index tiles = ceil_div(width, 8);
    const Index size = ceil_div(width, tiles);
    tiles_ = kTiles + size;
    split_ = size * (width - tiles * (size - 1));
  }

  DWCONV_INLINE void sum_row(Index top, Range real) {
    if (real.size() == 0) {
      for (Index i = 0; i < width_; ++i) sums_[i] = weights_.header().bias;
      return;
    }
    const Index pieces = plan_.lines.pieces;
    const bool one_pass = real.size() <= plan_.slots && pieces == 1;
    terms_.resume = false;
    for (Index u = real.begin; u < real.end; u += plan_.slots) {
      for (Index piece = 0; piece < pieces; ++piece, terms_.resume = true) {
        if (pieces > 1) {
          stage_.start_strip(start_ + piece * plan_.lines.words * kDepth * problem_.cols.dilation,
                             plan_.sharing.phases, width_ + plan_.sharing.overlap);
        }
        if (!one_pass) forget_rows();
        add_lines(top, {u, min(u + plan_.slots, real.end)}, piece);
      }
    }
    if (!one_pass) forget_rows();
  }

  DWCONV_INLINE void forget_rows() {
    staged_end_ = 0;
    weighted_ = {};
  }

  /// The rows of a window are always the last ones that were staged.
  DWCONV_INLINE void add_lines(Index top, Range rows, Index piece) {
    for (Index row = max(staged_end_, top + rows.begin); row < top + rows.end; ++row) {
      stage_.stage(x_ + row * x_step_, ring_ + next_slot_ * slot_size_);
      next_slot_ = next_slot_ + 1 == plan_.slots ? 0 : next_slot_ + 1;
    }
    staged_end_ = top + rows.end;
    if (rows.begin != weighted_.begin || rows.end != weighted_.end) take_weights(rows, piece);
    terms_.inputs = inputs_ + (next_slot_ + plan_.slots - rows.size()) * plan_.lines.words;
    tiles_[0](terms_, {0, split_}, sums_);
    if (split_ < width_) tiles_[-1](terms_, {split_, width_}, sums_);
  }

  DWCONV_INLINE void take_weights(Range rows, Index piece) {
    const LineWeights lines = weights_.fetch(rows, piece);
    Ints start[4];
    DWCONV_UNROLL
    for (Index v = 0; v < 4; ++v) start[v] = terms_.resume ? Ints(0) : weights_.header().bias[v];
    for (Index u = 0; u < rows.size(); ++u) {
      DWCONV_UNROLL
      for (Index v = 0; v < 4; ++v) start[v] -= lines.excess[u][v];
    }
    DWCONV_UNROLL
    for (Index v = 0; v < 4; ++v) terms_.start.set(v, start[v]);
    terms_.weights = lines.words;
    terms_.count = rows.size() * plan_.lines.words;
    weighted_ = rows;
  }

  Words ring_[kRingWords];
  Words sums_[kRowPixels];
  Terms terms_;
  BlockWeights weights_;
  RowStage stage_;
  BlockWriter writer_;
  const Problem<std::int8_t>& problem_;
  RingPlan plan_;
  Block block_;
  const std::int8_t* x_ = nullptr;
  Index x_step_ = 0;
  Index start_ = 0, width_ = 0, slot_size_ = 0, split_ = 0;  ///< of the strip
  const Tiles* tiles_ = nullptr;
  Index staged_end_ = 0, next_slot_ = 0;
  Range weighted_{};  ///< the kernel rows that terms_ has the weights of
  const Words* inputs_[2 * kMostTerms];
};

}  // namespace DWCONV_TARGET
}  // namespace dwconv::detail
