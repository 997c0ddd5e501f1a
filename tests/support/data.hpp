// Seeded data, and the measures by which two results are compared.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <random>
#include <type_traits>

#include "dwconv/core/dtypes.hpp"
#include "dwconv/core/view.hpp"

namespace support {

using dwconv::Index;

template <class T>
constexpr const char* kTypeName = std::is_same_v<T, float>          ? "float"
                                  : std::is_same_v<T, dwconv::half> ? "half"
                                  : std::is_same_v<T, std::int8_t>  ? "int8"
                                                                    : "bfloat16";

inline const char* layout_name(dwconv::Layout layout) {
  return layout == dwconv::Layout::nchw ? "nchw" : "nhwc";
}

/// The standard's distributions differ between libraries; these give the same numbers everywhere.
class Random {
 public:
  explicit Random(std::uint64_t seed) : engine_(seed) {}

  Index between(Index low, Index high) {
    return low + static_cast<Index>(engine_() % static_cast<std::uint64_t>(high - low + 1));
  }
  bool one_in(Index count) { return between(1, count) == 1; }

  template <class Value>
  Value pick(std::initializer_list<Value> values) {
    return values.begin()[between(0, static_cast<Index>(values.size()) - 1)];
  }

  /// Small numbers are as likely as large ones, octave for octave.
  Index log_between(Index low, Index high) {
    Index top = high - low;
    for (Index halvings = between(0, std::ilogb(static_cast<double>(top + 1))); halvings > 0; --halvings)
      top /= 2;
    return low + between(top / 2, top);
  }

  /// Nearly normal, with mean 0 and variance 1: the sum of three uniform numbers.
  float normal() {
    const std::uint64_t bits = engine_();
    const auto sum = static_cast<std::int32_t>((bits & 0x1fffff) + (bits >> 21 & 0x1fffff) + (bits >> 43));
    return static_cast<float>(sum - 3 * 0x100000) * (1.0F / 1048573.0F);
  }

  /// Normal for the floating types, anything for int8, and for int32 a bias.
  template <class T>
  T draw() {
    if constexpr (std::is_integral_v<T>) {
      return static_cast<T>(sizeof(T) == 1 ? between(-128, 127) : between(-5000, 5000));
    } else {
      return T(normal());
    }
  }

  template <class Container>
  void fill(Container& values) {
    for (auto& value : values) value = draw<std::decay_t<decltype(value)>>();
  }

 private:
  std::mt19937_64 engine_;
};

template <class Function>
void for_each_index(const dwconv::Shape& shape, Function function) {
  for (Index n = 0; n < shape.n; ++n) {
    for (Index c = 0; c < shape.c; ++c) {
      for (Index h = 0; h < shape.h; ++h) {
        for (Index w = 0; w < shape.w; ++w) function(n, c, h, w);
      }
    }
  }
}

/// Equal under the arithmetic contract, which leaves out the sign of zero, NaN payloads and subnormal
/// bfloat16.
template <class T>
bool same_value(T actual, T expected) {
  const float a = actual;
  const float b = expected;
  const bool both_tiny =
      std::is_same_v<T, dwconv::bfloat16> && std::max(std::abs(a), std::abs(b)) <= 0x1p-126F;
  return a == b || (std::isnan(a) && std::isnan(b)) || both_tiny;
}

/// The mean (MERE) and the maximum (MARE) of |actual - golden| / (|golden| + 1e-7).
class RelativeError {
 public:
  double add(double actual, double golden) {
    const double relative = std::abs(actual - golden) / (std::abs(golden) + 1e-7);
    sum_ += relative;
    if (!(relative <= largest_)) largest_ = relative;
    ++count_;
    return relative;
  }

  [[nodiscard]] double mere() const { return count_ == 0 ? 0.0 : sum_ / static_cast<double>(count_); }
  [[nodiscard]] double mare() const { return largest_; }

 private:
  double sum_ = 0;
  double largest_ = 0;
  std::size_t count_ = 0;
};

}  // namespace support
