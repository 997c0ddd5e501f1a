// The separable operator: depthwise, then pointwise, a patch at a time. What passes between them is rounded
// to the element type, as it would be in a tensor, but never leaves the workspace.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "dwconv/backend.hpp"
#include "dwconv/core/pointwise.hpp"
#include "dwconv/prepared.hpp"

namespace dwconv {
inline namespace DWCONV_TARGET {

template <class Element>
class SeparableConv2d : public detail::Prepared<detail::Storage<Element>, 2> {
  using T = detail::Storage<Element>;
  using Base = detail::Prepared<T, 2>;
  using Weight = TensorView<const T>;
  using Bias = detail::Bias<T>;

 public:
  /// `params` is the depthwise stage's. The pointwise weight is {outputs, depthwise outputs, 1, 1}.
  static Result<SeparableConv2d> create(const Weight& dw_weight, Bias dw_bias, const Params& params,
                                        const Weight& pw_weight, Bias pw_bias,
                                        const Activation& pw_activation, Layout layout,
                                        const WeightStorage& storage = {}) {
    return Base::template create<SeparableConv2d>(dw_weight, dw_bias, params, pw_weight, pw_bias,
                                                  pw_activation, layout, detail::unquantized<T>(),
                                                  detail::unquantized<T>(), storage);
  }

  static Result<SeparableConv2d> create(const Weight& dw_weight, Bias dw_bias, const Params& params,
                                        const Weight& pw_weight, Bias pw_bias,
                                        const Activation& pw_activation, Layout layout,
                                        const Quantization& dw_quantization,
                                        const Quantization& pw_quantization,
                                        const WeightStorage& storage = {}) {
    return Base::template create<SeparableConv2d>(dw_weight, dw_bias, params, pw_weight, pw_bias,
                                                  pw_activation, layout, dw_quantization, pw_quantization,
                                                  storage);
  }

  /// The bytes that create() needs of the caller's storage. Zero for shapes that it would refuse.
  [[nodiscard]] static std::size_t storage_size(const Shape& dw_weight, const Shape& pw_weight) {
    if (!detail::check_depthwise_weight(dw_weight).ok() || !detail::check_dense_weight(pw_weight, 1).ok())
      return 0;
    return detail::bytes_for_sums(
        {detail::depthwise_backend<T>().packer.size(detail::filter_shape(dw_weight), 1),
         detail::dense_backend<T>().packer.size(pw_weight, 1)});
  }

  /// The bytes that one part needs, at any alignment. Of x, only the width counts.
  [[nodiscard]] std::size_t workspace_size(const Shape& x) const { return plan_for(x.w).bytes(); }

  /// Never allocates. An executor runs at most as many parts as the workspace has room for.
  template <class Work = Part>
  Status run(const TensorView<const T>& x, const TensorView<T>& y, Span<std::byte> workspace,
             Work&& work = {}) const {
    detail::Problem<T> problem;
    DWCONV_TRY(this->check_run(x, y, detail::band_of(work), problem));
    const Plan plan = plan_for(x.shape().w);
    // Channels are never cut: each part would repeat the whole depthwise stage.
    detail::Split split{y.shape().c, detail::cost_of(problem, this->signature_.depthwise, dense_->lanes)};
    DWCONV_TRY(this->check_workspace(problem, workspace, plan.bytes(), split));
    return detail::distribute(problem, split, work, [&](const detail::Problem<T>& box, Index slot) {
      run_box(box, plan, detail::slot_of(workspace, plan.bytes(), slot));
    });
  }

 private:
  friend Base;
  friend class Result<SeparableConv2d>;
  SeparableConv2d() = default;

  /// The workspace holds the middle tensor of a patch, then any float copy that the pointwise stage makes.
  struct Plan {
    Index pixels;         ///< of a patch
    Index plane;          ///< between the middle's channels if it is NCHW, or 0
    Index middle, stage;  ///< their sizes, in floats

    [[nodiscard]] std::size_t bytes() const { return detail::bytes_for_sums({middle, stage}); }
  };

  [[nodiscard]] Plan plan_for(Index x_width) const {
    using detail::max, detail::min;
    constexpr Index kSize = sizeof(T);
    constexpr Index kLine = 64 / kSize;
    const auto& [inputs, channels, outputs, kernel, params] = this->signature_;
    const Index width = detail::ceil_div(max(1, min(x_width, 1 << 20)), params.stride.w);
    const Index room = (detail::kMicrocontroller ? 2048 : 255 * 1024) / channels;  // bytes for one channel

    // A middle in NCHW spares both stages a transposition, if its planes are wide and the kernels small.
    constexpr Index kLeastCopy = 16;  // pixels, should the pointwise stage transpose after all
    const Index plane_room = (room - 4 * kLeastCopy) / kSize - 2 * kLine;
    if (detail::kIsFloating<T> && this->layout_ == Layout::nchw && kernel.h * kernel.w <= 9 &&
        channels * outputs <= 1 << 15 &&
        width >= (kSize == 4 && params.stride.w == 1 ? 5 : 3) * dense_->lanes &&
        plane_room >= min(5 * width, 1024)) {
      const Index pixels = min(31 * width, plane_room);
      const Index plane =
          detail::round_up(pixels, kLine) | kLine;  // an odd count of lines spreads over the cache
      return {pixels, plane, channels * plane * kSize / 4, channels * kLeastCopy + detail::kMostLanes};
    }
    const bool copied = !detail::reads_in_place<T>(Layout::nhwc);
    const Index pixels = max(1, min(max(4 * width, 256), room / (kSize + (copied ? 4 : 0))));
    return {pixels, 0, detail::ceil_div(channels * pixels * kSize, 4),
            copied ? channels * pixels + detail::kMostLanes : 0};
  }

  DWCONV_NOINLINE void run_box(const detail::Problem<T>& box, const Plan& plan, std::byte* workspace) const {
    const Index channels = this->signature_.depthwise;
    const Shape& y = box.y.shape();
    T* const middle = detail::aligned_start<T>(workspace);
    const Span<float> stage(detail::aligned_start<float>(workspace + detail::bytes_for_sums({plan.middle})),
                            static_cast<std::size_t>(plan.stage));
    const Size2d patch = detail::even_patch({y.h, y.w}, plan.pixels, detail::kMicrocontroller ? 1 : 4);
    const Index images = plan.plane != 0 ? 1 : detail::even_piece(y.n, plan.pixels / (y.h * y.w));

    for (Index n = 0; n < y.n; n += images) {
      detail::for_each_patch({y.h, y.w}, patch, [&](detail::Range rows, detail::Range cols) {
        detail::Problem<T> step =
            narrowed(box, {{n, detail::min(n + images, y.n)}, {0, channels}, rows, cols});
        const TensorView<T> output = step.y;
        const Shape shape{output.shape().n, channels, rows.size(), cols.size()};
        step.y = plan.plane != 0 ? TensorView<T>(middle, shape, {0, plan.plane, shape.w, 1})
                                 : dense(middle, shape, Layout::nhwc);
        step.layout = this->layout_;
        depthwise_->run(step, this->filters_[0]);

        step.x = step.y;
        step.y = output;
        step.rows = detail::pointwise_axis(shape.h);
        step.cols = detail::pointwise_axis(shape.w);
        step.channels = box.channels;
        step.activation = pw_activation_;
        dense_->run(step, this->filters_[1], stage);
      });
    }
  }

  Status prepare(const Weight& dw_weight, Bias dw_bias, const Params& params, const Weight& pw_weight,
                 Bias pw_bias, const Activation& pw_activation, Layout layout,
                 const detail::QuantizationOf<T>& dw_quantization,
                 const detail::QuantizationOf<T>& pw_quantization, const WeightStorage& storage) {
    Params pointwise;
    pointwise.activation = pw_activation;
    DWCONV_TRY(detail::make_depthwise_filter(dw_weight, dw_bias, params, dw_quantization, this->filters_[0],
                                             {"dw_weight", "dw_bias"}));
    DWCONV_TRY(detail::make_dense_filter(pw_weight, pw_bias, pointwise, 1, pw_quantization, this->filters_[1],
                                         {"pw_weight", "pw_bias"}));
    this->signature_ = detail::depthwise_signature(dw_weight.shape(), params);
    const auto [outputs, inputs, height, width] = pw_weight.shape();
    if (inputs != this->signature_.depthwise || height != 1 || width != 1) {
      return {StatusCode::shape_mismatch,
              "pw_weight",
              "is {}x{} on {} input channels, but must be 1x1 on {}",
              height,
              width,
              inputs,
              this->signature_.depthwise};
    }
    if constexpr (detail::kIsQuantized<T>)
      DWCONV_TRY(detail::check_chained(dw_quantization, pw_quantization));
    this->signature_.outputs = outputs;
    this->layout_ = layout;
    pw_activation_ = pw_activation;
    return this->keep({&depthwise_->packer, &dense_->packer}, storage);
  }

  const detail::DepthwiseBackend<T>* depthwise_ = &detail::depthwise_backend<T>();
  const detail::DenseBackend<T>* dense_ = &detail::dense_backend<T>();
  Activation pw_activation_ = Activation::none();
};

}  // namespace DWCONV_TARGET
}  // namespace dwconv
