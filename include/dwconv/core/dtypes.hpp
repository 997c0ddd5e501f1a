// core: the two 16-bit element types, and the foreign types that share their bits.
#pragma once

#include <cstdint>
#include <cstring>
#include <type_traits>

#include "dwconv/core/config.hpp"

namespace Eigen {
struct half;
struct bfloat16;
}  // namespace Eigen

namespace dwconv {
namespace detail {

template <class To, class From>
DWCONV_INLINE To bit_cast(const From& from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  std::memcpy(static_cast<void*>(&to), &from, sizeof to);
  return to;
}

}  // namespace detail

/// IEEE 754 binary16. Conversion from float rounds to nearest even.
struct half {
  std::uint16_t bits;

  half() = default;

  DWCONV_INLINE half(float value) {
    const auto word = detail::bit_cast<std::uint32_t>(value);
    const std::uint32_t magnitude = word & 0x7fffffffU;
    std::uint32_t result = 0;
    if (magnitude >= 0x47800000U) {  // 65536 or more, or NaN
      result = magnitude > 0x7f800000U ? 0x7e00U : 0x7c00U;
    } else if (magnitude < 0x38800000U) {  // subnormal: floats next to 0.5 have the same spacing, 2^-24
      result = detail::bit_cast<std::uint32_t>(detail::bit_cast<float>(magnitude) + 0.5F) - 0x3f000000U;
    } else {
      result = (magnitude - 0x38000000U + 0xfffU + (magnitude >> 13 & 1U)) >> 13;
    }
    bits = static_cast<std::uint16_t>(result | (word >> 16 & 0x8000U));
  }

  DWCONV_INLINE operator float() const {
    const std::uint32_t magnitude = bits & 0x7fffU;
    const std::uint32_t rebias = magnitude >= 0x7c00U ? 0x70000000U : 0x38000000U;
    const float result = magnitude < 0x400U ? static_cast<float>(magnitude) * 0x1p-24F
                                            : detail::bit_cast<float>((magnitude << 13) + rebias);
    return (bits & 0x8000U) != 0 ? -result : result;
  }
};

/// The upper half of a float. Conversion from float rounds to nearest even.
struct bfloat16 {
  std::uint16_t bits;

  bfloat16() = default;

  DWCONV_INLINE bfloat16(float value) {
    const auto word = detail::bit_cast<std::uint32_t>(value);
    const bool is_nan = (word & 0x7fffffffU) > 0x7f800000U;
    bits = static_cast<std::uint16_t>((is_nan ? word | 0x400000U : word + 0x7fffU + (word >> 16 & 1U)) >> 16);
  }

  DWCONV_INLINE operator float() const { return detail::bit_cast<float>(std::uint32_t{bits} << 16); }
};

namespace detail {

template <class T>
struct Identity {
  using Type = T;
};

/// Keeps a parameter out of template deduction, so that its argument may convert.
template <class T>
using NoDeduce = typename Identity<T>::Type;

template <class T>
struct StorageOf : Identity<T> {};
template <class T>
struct StorageOf<const T> : Identity<const typename StorageOf<T>::Type> {};
template <>
struct StorageOf<Eigen::half> : Identity<half> {};
template <>
struct StorageOf<Eigen::bfloat16> : Identity<bfloat16> {};
// g++ 12 defines the limits on Arm too, but has the type in C++ only on x86.
#if defined(__FLT16_MAX__) && (defined(__clang__) || __GNUC__ >= 13 || defined(__SSE2__))
#define DWCONV_HAS_FLOAT16
template <>
struct StorageOf<_Float16> : Identity<half> {};
#endif
#ifdef __ARM_FP16_FORMAT_IEEE
template <>
struct StorageOf<__fp16> : Identity<half> {};
#endif

/// Our own type with the same bits as T. Kernels are compiled for these alone.
template <class T>
using Storage = typename StorageOf<T>::Type;

template <class T>
constexpr bool kIsFloating =
    std::is_same_v<T, float> || std::is_same_v<T, half> || std::is_same_v<T, bfloat16>;

template <class T>
constexpr bool kIsQuantized = std::is_same_v<T, std::int8_t>;

/// Enables a conversion that keeps the bits and does not drop const.
template <class From, class To>
using IfViewable = std::enable_if_t<std::is_convertible_v<Storage<From>*, Storage<To>*>>;

// The caller's elements may be of a foreign type, so they are reached only by copying bytes.
template <class T>
DWCONV_INLINE T read(const T* source) {
  return bit_cast<T>(*source);
}

template <class T>
DWCONV_INLINE void write(T* target, T value) {
  std::memcpy(target, &value, sizeof value);
}

}  // namespace detail
}  // namespace dwconv
