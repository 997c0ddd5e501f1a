// One benchmark: one layer, element type and layout, with every contender timed in turns.
#pragma once

#include <benchmark/benchmark.h>

#include <cstddef>

#include "dwconv/core/view.hpp"
#include "support/layer.hpp"

namespace bench {

struct Options {
  bool forms = false;     ///< time the other entry points and the activations too
  bool reference = true;  ///< run the plain reference, to time it and to check dwconv exactly
  int threads = 1;
  dwconv::Rounding rounding = dwconv::Rounding::float32;
  std::size_t offset = 0;  ///< of x and y from a cache line, in elements
};

/// Reports dwconv's median as the time, and as counters: GFLOP/s, GB/s, the share of the floor, and the
/// median of each other contender over dwconv's.
template <class T>
void measure(benchmark::State& state, const support::Layer& layer, dwconv::Layout layout,
             const Options& options);

}  // namespace bench
