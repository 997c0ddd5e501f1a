// Random scales that keep most outputs inside int8, where the rounding shows.
#pragma once

#include <cmath>
#include <cstdint>
#include <vector>

#include "dwconv/core/quantization.hpp"
#include "support/data.hpp"

namespace support {

/// Owns the arrays that its Quantization points to.
class RandomQuantization {
 public:
  /// `depth` is the number of products in a sum. With an activation, only scales will do.
  dwconv::Quantization draw(Random& random, Index channels, Index depth, dwconv::Affine input,
                            bool activated) {
    using dwconv::Rounding;
    const dwconv::Affine output{input.scale * 2, zero_point(random)};
    const Rounding rounding =
        random.pick({Rounding::double_rounding, Rounding::single_rounding, Rounding::float32});
    const auto typical = static_cast<int>(-7 - std::ilogb(static_cast<double>(depth)) / 2);
    const bool wild = random.one_in(6);
    for (Index c = random.one_in(4) ? 1 : channels; c > 0; --c) {
      // A power of two makes exact ties.
      const Index multiplier = random.one_in(4) ? 1 << 30 : random.between(1 << 30, INT32_MAX);
      const auto shift = static_cast<int>(wild && random.one_in(2) ? random.between(-31, 31)
                                                                   : typical + random.between(-1, 1));
      multipliers_.push_back(static_cast<std::int32_t>(
          wild && random.one_in(3) ? multiplier >> random.between(1, 31) : multiplier));
      shifts_.push_back(shift);
      scales_.push_back(std::ldexp(static_cast<float>(multiplier), shift - 30));
    }
    if (activated || rounding == Rounding::float32 || random.one_in(2))
      return {input, scales_, output, rounding};
    const auto low = static_cast<std::int32_t>(random.one_in(2) ? -128 : random.between(-128, 0));
    const auto high = static_cast<std::int32_t>(random.one_in(2) ? 127 : random.between(0, 127));
    return {{input.zero_point, multipliers_, shifts_, output.zero_point, low, high}, rounding};
  }

  static std::int32_t zero_point(Random& random) {
    return static_cast<std::int32_t>(
        random.pick<Index>({-128, 127, 0, random.between(-20, 20), random.between(-128, 127)}));
  }

 private:
  std::vector<float> scales_;
  std::vector<std::int32_t> multipliers_, shifts_;
};

}  // namespace support
