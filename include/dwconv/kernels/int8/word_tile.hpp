// kernels: the register tile of int8 depthwise. Its inputs are staged, so it is nothing but dot products.
#pragma once

#include <cstddef>
#include <cstdint>

#include "dwconv/kernels/int8/block.hpp"

namespace dwconv::detail {
inline namespace DWCONV_TARGET {

/// The sum for output i is `start` plus, for each term k, the dot product of inputs[k][i] and weights[k].
struct Terms {
  Words start;
  const Words* weights;
  Index count;
  bool resume;  ///< the sums already hold earlier terms
  const Words* const* inputs;
};

template <int Width>
DWCONV_NOINLINE void add_terms(const Terms& terms, Range outputs, Words* sums) {
  for (Index first = outputs.begin; first < outputs.end; first += Width) {
    for (Index vector = 0; vector < 4; ++vector) {
      Ints tile[std::size_t{Width}];
      DWCONV_UNROLL
      for (Ints& sum : tile) sum = terms.start[vector];
      const Index offset = first * kBlock + vector * kLanes;
      const Words* weights = terms.weights;
      for (const Words *const *input = terms.inputs, *const *end = input + terms.count; input != end;
           ++input) {
        const Ints weight = (*weights++)[vector];
        Cursor<const std::int32_t> words = Cursor((*input)->lanes);
        words.walk(offset);
        DWCONV_UNROLL
        for (Index i = 0; i < Width; ++i)
          simd::dot(tile[i], simd::load_as<Ints>((words + i * kBlock).get()), weight);
      }
      if (DWCONV_UNLIKELY(terms.resume)) {
        DWCONV_UNROLL
        for (Index i = 0; i < Width; ++i) tile[i] += sums[first + i][vector];
      }
      DWCONV_UNROLL
      for (Index i = 0; i < Width; ++i) sums[first + i].set(vector, tile[i]);
    }
  }
}

}  // namespace DWCONV_TARGET
}  // namespace dwconv::detail
