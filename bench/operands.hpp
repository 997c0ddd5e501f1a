// The tensors of one timed layer.
#pragma once

#include "dwconv/core/view.hpp"
#include "support/layer.hpp"

namespace bench {

/// All dense; the weights are [C * M][Kh][Kw].
template <class T>
struct Operands {
  support::Layer layer;
  dwconv::Layout layout;
  dwconv::TensorView<T> x, weight, y;
  dwconv::Span<T> bias;
};

}  // namespace bench
