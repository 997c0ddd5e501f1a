// dispatch: the instruction sets that the compiled library dwconv::dispatch has kernels for.
#pragma once

#include <cstdint>
#include <type_traits>

#include "dwconv/core/backends.hpp"
#include "dwconv/core/config.hpp"
#include "dwconv/core/dtypes.hpp"
#include "dwconv/core/view.hpp"

namespace dwconv::dispatch {

enum class Level { scalar, baseline, avx2, avx512, avx512_vnni, avx512_bf16 };

template <class T>
struct Backends {
  const detail::DepthwiseBackend<T>& depthwise;
  const detail::DenseBackend<T>& dense;
};

/// Defined by kernels.cpp, which is compiled once for each level and element type.
template <Level L, class T>
Backends<T> backends_for();

struct Isa {
  const char* name;
  bool (*is_supported)();
  Backends<float> (*for_float)();
  Backends<half> (*for_half)();
  Backends<bfloat16> (*for_bfloat16)();
  Backends<std::int8_t> (*for_int8)();

  template <class T>
  [[nodiscard]] DWCONV_INLINE Backends<T> backends() const {
    if constexpr (std::is_same_v<T, float>) {
      return for_float();
    } else if constexpr (std::is_same_v<T, half>) {
      return for_half();
    } else if constexpr (std::is_same_v<T, bfloat16>) {
      return for_bfloat16();
    } else {
      return for_int8();
    }
  }
};

/// From the slowest to the fastest.
Span<const Isa> all();

/// The last that the processor supports and the environment variable DWCONV_MAX_ISA allows. Decided once.
const Isa& active();

}  // namespace dwconv::dispatch
