// The scalar conversions, which the reference relies on, against the definitions of the two formats.
#include <cmath>
#include <cstdint>
#include <type_traits>

#include "dwconv/core/dtypes.hpp"
#include "support/catch.hpp"

TEMPLATE_TEST_CASE("16-bit types widen exactly and round to nearest even", "[dtypes]", dwconv::half,
                   dwconv::bfloat16) {
  STATIC_REQUIRE(sizeof(TestType) == 2 && std::is_trivial_v<TestType>);
  constexpr int kFraction = std::is_same_v<TestType, dwconv::half> ? 10 : 7;
  constexpr int kBias = (1 << (14 - kFraction)) - 1;
  constexpr int kInfinity = 0x7fff >> kFraction << kFraction;
  const auto defined_value = [](int bits) {
    const int exponent = bits >> kFraction;
    const int significand = bits % (1 << kFraction) + (exponent > 0 ? 1 << kFraction : 0);
    return std::ldexp(significand, (exponent > 0 ? exponent : 1) - kBias - kFraction);
  };
  const auto widened = [](int bits) {
    return static_cast<float>(dwconv::detail::bit_cast<TestType>(static_cast<std::uint16_t>(bits)));
  };

  for (int bits = 0; bits < kInfinity; ++bits) {
    const auto value = static_cast<float>(defined_value(bits));
    const auto tie = static_cast<float>((defined_value(bits) + defined_value(bits + 1)) / 2);
    const bool right = widened(bits) == value && widened(bits | 0x8000) == -value &&
                       TestType(value).bits == bits && TestType(-value).bits == (bits | 0x8000) &&
                       TestType(tie).bits == bits + bits % 2 &&
                       TestType(std::nextafter(tie, 0.0F)).bits == bits &&
                       TestType(std::nextafter(tie, INFINITY)).bits == bits + 1;
    if (!right) FAIL("bits " << bits);
  }
  CHECK(widened(kInfinity) == INFINITY);
  CHECK(TestType(-INFINITY).bits == (kInfinity | 0x8000));
  CHECK(TestType(3.4e38F).bits == kInfinity);
  for (const std::uint32_t nan : {0x7f800001U, 0x7fffffffU, 0xffffffffU}) {
    CHECK(std::isnan(static_cast<float>(TestType(dwconv::detail::bit_cast<float>(nan)))));
  }
}
