// kernels: planes in place, through the width-parallel kernel. A plane is one channel of an NCHW image, or a
// whole NHWC image of fewer channels than lanes, whose rows are then W * C long.
#pragma once

#include <cstring>
#include <new>

#include "dwconv/core/depthwise_problem.hpp"
#include "dwconv/kernels/grids.hpp"
#include "dwconv/kernels/row_tile.hpp"
#include "dwconv/kernels/sizes.hpp"
#include "dwconv/kernels/staged.hpp"
#include "dwconv/kernels/weights.hpp"

namespace dwconv::detail {
inline namespace DWCONV_TARGET {

/// How the rows of a plane are cut into vectors. Every vector starts on a pixel.
struct Columns {
  Axis axis;    ///< counted in elements
  Index step;   ///< between the outputs that start neighbouring vectors
  Index last;   ///< the output that starts the last vector, which may overlap its neighbour
  Index count;  ///< of vectors
  Index reach;  ///< how many elements of a row the loads of one vector cover
  Range inner;  ///< the vectors whose loads stay inside the row

  [[nodiscard]] DWCONV_INLINE Index output(Index vector) const { return min(vector * step, last); }
  [[nodiscard]] DWCONV_INLINE Index edge_count() const { return count - inner.size(); }
};

template <class T>
DWCONV_INLINE Index pixel_size(const Problem<T>& problem) {
  return problem.layout == Layout::nhwc ? problem.y.shape().c : 1;
}

inline Columns columns_of(const Axis& cols, Index pixel) {
  const Axis axis{cols.in * pixel, cols.out * pixel,      cols.kernel,
                  cols.stride,     cols.dilation * pixel, cols.pad * pixel};
  const Index step = floor_div(kLanes, pixel) * pixel;
  const Index last = round_up(max(axis.out - kLanes, 0), pixel);
  const Index count = ceil_div(last, step) + 1;
  const Index reach = (axis.kernel - 1) * axis.dilation + kLanes * axis.stride;
  Range inner = steps_inside(-axis.pad, step * axis.stride, count, axis.in - reach + 1);
  if (last + kLanes > axis.out || axis.start(last) < 0)
    inner = {min(inner.begin, count - 1), min(inner.end, count - 1)};
  return {axis, step, last, count, reach, inner};
}

/// Output rows that are taken together, column by column.
constexpr Index kBandRows = 16;

/// The arena holds one vector of packed weights, a mask for each tap of each edge vector, and a spare window.
template <class T>
bool planar_accepts(const Problem<T>& problem) {
  const auto& [x, y, rows, cols, channels, multiplier, layout, activation] = problem;
  const Index pixel = pixel_size(problem);
  const bool flat = pixel < kLanes && multiplier == 1 && cols.stride == 1 &&
                    (cols.in == 1 || x.strides().w == pixel) && (y.shape().w == 1 || y.strides().w == pixel);
  if (layout == Layout::nhwc ? !flat : cols.stride > 2) return false;
  if (max(max(cols.span(1), abs(cols.pad)), max(rows.stride, rows.kernel)) > kArenaVectors) return false;
  const Columns columns = columns_of(cols, pixel);
  const Index window_rows = (min(rows.out, 2 * kBandRows) - 1) * rows.stride + rows.kernel;
  return 1 + (rows.kernel + min(columns.edge_count(), kArenaVectors)) * cols.kernel +
             window_rows * ceil_div(columns.reach, kLanes) <=
         kArenaVectors;
}

template <int Stride>
using SlidingSizes = std::conditional_t<simd::kCompact, SizeList<3>, SizeList<Stride, 3, 5, 7>>;

/// Whether the sliding kernel takes the problem, were its size among those compiled.
DWCONV_INLINE bool slides(const Axis& rows, const Axis& cols) {
  const Index warm_up = ceil_div(rows.kernel, rows.stride) - 1;
  return rows.kernel == cols.kernel && rows.stride == cols.stride &&
         (cols.stride == 1 || cols.dilation == 1) && rows.out >= warm_up &&
         rows.pad <= warm_up * rows.stride && rows.start(rows.out - 1) < rows.in;
}

/// Compares the cost of an output vector, in half cycles, with the cost on the channel-parallel routes.
template <class T>
bool planar_suits(const Problem<T>& problem) {
  const Index pixel = pixel_size(problem);
  const Axis rows = grid_of(problem.rows, 0, grid_count(problem.rows)).axis;
  const Axis& cols = problem.cols;
  const Index taps = rows.kernel * cols.kernel;
  const bool sliding = slides(rows, cols) && (cols.stride == 1 ? SlidingSizes<1>::has(cols.kernel)
                                                               : SlidingSizes<2>::has(cols.kernel));
  const Index per_tap = !sliding                                          ? (rows.out < 8 ? 10 : 4)
                        : taps < simd::kRegisters - 4 && cols.stride == 1 ? 1
                                                                          : 2;
  const Index planar = taps * per_tap + 5 + (sliding ? 70 / min(rows.out, 14) : 60 / min(rows.out, 8));
  const Index moves = problem.layout == Layout::nhwc ? 0 : 6 * (1 + rows.stride * cols.stride);
  const Index channelwise = taps + 4 + moves;
  const Index planar_vectors = columns_of(cols, pixel).count * problem.channels.size() / pixel;
  return planar_vectors * planar < vectors_of(problem.channels).size() * cols.out * channelwise;
}

/// For each edge vector and tap, the lanes that are not over padding.
inline void make_masks(const Columns& columns, simd::Mask* masks) {
  static constexpr float kCounting[32] = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15,
                                          16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31};
  const Axis& axis = columns.axis;
  const Vec offsets =
      axis.stride == 1 ? load_tap<1>(Cursor(kCounting), 0) : load_tap<2>(Cursor(kCounting), 0);
  for (Index edge = 0; edge < columns.edge_count(); ++edge) {
    const Index vector = edge < columns.inner.begin ? edge : edge + columns.inner.size();
    for (Index v = 0; v < axis.kernel; ++v) {
      const Index first = axis.start(columns.output(vector)) + v * axis.dilation;
      new (masks++) simd::Mask((offsets >= Vec(static_cast<float>(-first))) &&
                               (offsets < Vec(static_cast<float>(axis.in - first))));
    }
  }
}

template <class T>
struct PlaneJob {
  const T* x;
  T* y;
  Index x_row_step, y_row_step;
  Axis rows;  ///< undilated
  Index x_ahead, y_ahead;
  Columns columns;
  Range readable;  ///< offsets from x that are all inside the view; empty if rows have gaps between them
  const simd::Mask* masks;
  T* spare;
  Activation activation;
};

/// Copies the real inputs of a window whose loads would stray outside the view.
template <class T>
DWCONV_NOINLINE void copy_window(const PlaneJob<T>& job, Index first_row, Index row_end, Index column) {
  const Index reach = job.columns.reach;
  const Range real = steps_inside(column, 1, reach, job.columns.axis.in);
  for (Index row = max(first_row, 0); row < row_end; ++row) {
    T* const target = job.spare + (row - first_row) * reach;
    std::memset(static_cast<void*>(target), 0, static_cast<std::size_t>(reach) * sizeof(T));
    if (real.size() == 0) continue;
    std::memcpy(target + real.begin, job.x + row * job.x_row_step + column + real.begin,
                static_cast<std::size_t>(real.size()) * sizeof(T));
  }
}

template <class Kernel, class T>
DWCONV_NOINLINE void run_plane(const PlaneJob<T>& job, const PlaneWeights& weights) {
  const Axis& rows = job.rows;
  const Columns& columns = job.columns;
  const Kernel kernel(weights, rows, columns.axis);
  for (Index row = 0, height = 0; row < rows.out; row += height) {
    // The last band takes the remainder too, so that none is too short.
    height = rows.out - row < 2 * kBandRows ? rows.out - row : kBandRows;
    const Index first_row = rows.start(row);
    const Index row_end = max(0, min(rows.in, first_row + rows.span(height)));
    const Range safe_columns{job.readable.begin - max(first_row, 0) * job.x_row_step,
                             job.readable.end - (row_end - 1) * job.x_row_step - columns.reach + 1};
    const simd::Mask* masks = job.masks;
    for (Index vector = 0; vector < columns.count; ++vector) {
      const Index output = columns.output(vector);
      const Index column = output * Kernel::kStride - columns.axis.pad;
      ColumnInput<T> x{Cursor(job.x) + (first_row * job.x_row_step + column),
                       job.x_row_step,
                       first_row,
                       row_end,
                       job.x_ahead,
                       masks};
      const ColumnOutput<T> y{Cursor(job.y) + (row * job.y_row_step + output),
                              job.y_row_step,
                              columns.axis.out - output,
                              job.y_ahead,
                              job.activation,
                              job.activation.kind != Activation::Kind::none};
      if (columns.inner.contains(vector)) {
        kernel.template run<false>(x, y, height);
        continue;
      }
      if (__builtin_expect(!safe_columns.contains(column), 0)) {
        copy_window(job, first_row, row_end, column);
        x.at = Cursor<const T>(job.spare);
        x.row_step = columns.reach;
      }
      kernel.template run<true>(x, y, height);
      masks += columns.axis.kernel;
    }
  }
}

template <class T>
using PlaneFunction = void (*)(const PlaneJob<T>&, const PlaneWeights&);

template <class T, int OnlyKw, int Stride>
DWCONV_INLINE PlaneFunction<T> plane_function(bool all_slide, const Axis& cols) {
  PlaneFunction<T> function = run_plane<TapwiseKernel<Stride>, T>;
  if (!all_slide) return function;
  SlidingSizes<Stride>::template visit<OnlyKw>(
      cols.kernel, [&](auto size) { function = run_plane<SlidingKernel<decltype(size)::value, Stride>, T>; });
  return function;
}

/// The memory around each plane that holds nothing but elements of x.
class ReadableRuns {
 public:
  DWCONV_INLINE ReadableRuns(const Shape& shape, const Strides& step, Index row_size, bool flat) {
    if (shape.h > 1 && step.h != row_size) return;
    size_ = shape.h * row_size;
    const auto join = [this](Index extent, Index stride, Index& joined_step) {
      if (extent > 1 && stride != size_) return false;
      joined_step = stride;
      size_ *= extent;
      return true;
    };
    if (flat || join(shape.c, step.c, c_step_)) join(shape.n, step.n, n_step_);
  }

  /// As offsets from the element `offset` into plane (n, c).
  [[nodiscard]] DWCONV_INLINE Range around(Index n, Index c, Index offset) const {
    const Index before = n * n_step_ + c * c_step_ + offset;
    return size_ > 0 ? Range{-before, size_ - before} : Range{2 * kMaxSize, -2 * kMaxSize};
  }

 private:
  Index size_ = 0, n_step_ = 0, c_step_ = 0;
};

/// Whether no tap is Inf or NaN, each of which would turn a masked input into NaN.
DWCONV_INLINE bool all_finite(const float* taps, Index count) {
  Vec zeros(0.0F);
  for (Index tap = 0; tap < count; ++tap) zeros = zeros + simd::load(taps + tap * kLanes) * Vec(0.0F);
  float lanes[kLanes];
  simd::store(lanes, zeros);
  float total = 0.0F;
  for (const float lane : lanes) total += lane;
  return total == 0.0F;
}

template <class T, int OnlyKw>
void run_planar(const Problem<T>& problem, const Filter<T>& filter, Arena& arena) {
  const auto& [x, y, rows, cols, channels, multiplier, layout, activation] = problem;
  const bool flat = layout == Layout::nhwc;
  const Index pixel = pixel_size(problem);
  const Index grids = grid_count(rows);
  const Columns columns = columns_of(cols, pixel);
  float* const after_weights = arena.floats + packed_vector_size(rows.kernel * cols.kernel);
  auto* const masks = reinterpret_cast<simd::Mask*>(after_weights);
  T* const spare = reinterpret_cast<T*>(after_weights + columns.edge_count() * cols.kernel * kLanes);
  PlaneJob<T> job{
      nullptr, nullptr,   x.strides().h * rows.dilation, y.strides().h * grids, {}, 0, 0, columns, {}, masks,
      spare,   activation};
  // The next band, or the next plane, is prefetched while this one is computed.
  const Axis first_grid = grid_of(rows, 0, grids).axis;
  const Index ahead = first_grid.out < 2 * kBandRows ? first_grid.out : kBandRows;
  job.x_ahead = ahead * first_grid.stride * job.x_row_step;
  job.y_ahead = ahead * job.y_row_step;
  bool all_slide = true;
  for (Index index = 0; index < grids; ++index)
    all_slide = all_slide && slides(grid_of(rows, index, grids).axis, cols);
  const PlaneFunction<T> run = cols.stride == 1 ? plane_function<T, OnlyKw, 1>(all_slide, cols)
                                                : plane_function<T, OnlyKw, 2>(all_slide, cols);
  const ReadableRuns readable(x.shape(), x.strides(), columns.axis.in, flat);
  PlaneWeights weights{
      simd::lanes_from([pixel, at = Index{-1}](int) mutable { return at = at + 1 == pixel ? 0 : at + 1; }),
      {},
      -1};
  make_masks(columns, masks);

  const Range vectors = vectors_of(channels);
  for (Index vector = vectors.begin; vector < vectors.end; ++vector) {
    const ChannelBlock lanes = block_of({vector, vector + 1}, channels.end);
    weights.packed = fetch_weights(problem, filter, {vector, vector + 1}, arena.floats);
    if (!all_finite(weights.packed.taps, rows.kernel * cols.kernel)) {
      Problem<T> rest = problem;
      rest.channels.begin = vector * kLanes;
      return run_staged<T, OnlyKw>(rest, filter, arena);
    }
    for (Index n = 0; n < y.shape().n; ++n) {
      for (Index c = vector * kLanes; c < lanes.first + lanes.count; c += pixel) {
        const Index input = floor_div(c, multiplier);
        if (!flat) weights.lane = c - lanes.first;
        for (Index index = 0; index < grids; ++index) {
          const Grid grid = grid_of(rows, index, grids);
          job.x = x.at(n, input, grid.first_input, 0);
          job.y = y.at(n, c, index, 0);
          job.rows = grid.axis;
          job.readable = readable.around(n, input, grid.first_input * x.strides().h);
          run(job, weights);
        }
      }
    }
  }
}

}  // namespace DWCONV_TARGET
}  // namespace dwconv::detail
