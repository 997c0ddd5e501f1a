// kernels: turns a size that is known at run time into a template argument.
#pragma once

#include <type_traits>

#include "dwconv/core/backends.hpp"
#include "dwconv/core/config.hpp"

namespace dwconv::detail {
inline namespace DWCONV_TARGET {

template <int Size>
using Constant = std::integral_constant<int, Size>;

/// The sizes that have kernels of their own.
template <int... Sizes>
struct SizeList {
  DWCONV_INLINE static constexpr bool has(Index size) { return ((size == Sizes) || ...); }

  /// Calls function(Constant<size>) if the size is listed, and says whether it did. If the caller has asked
  /// for `Only` one size, no other is compiled.
  template <int Only, class Function>
  DWCONV_INLINE static bool visit(Index size, Function function) {
    const auto try_size = [&](auto candidate) {
      if constexpr (Only == kAny || Only == candidate) {
        if (size == candidate) return function(candidate), true;
      }
      return false;
    };
    return (try_size(Constant<Sizes>{}) || ...);
  }
};

}  // namespace DWCONV_TARGET
}  // namespace dwconv::detail
