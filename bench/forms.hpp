// The ways to call dwconv, as contenders.
#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "dwconv/openmp.hpp"
#include "operands.hpp"
#include "timing.hpp"

namespace bench {

/// The prepared form first, then those that are always timed, or all.
template <class T>
std::vector<Contender> dwconv_forms(const LayerData<T>& data, int threads, bool all);

/// The prepared form, from a source file that links dwconv::dispatch and has no -march.
template <class T>
Contender dispatched_form(const Operands<T>& operands, int threads);

/// Im2colConv2d, which has a source file to itself, as it brings in Eigen.
template <class T>
Contender gemm_form(const Operands<T>& operands, int threads);

/// Static, like the next, since it means other kernels in each source file.
template <class T, class Conv>
static Call call_of(Conv made, const Operands<T>& operands, int threads) {
  const auto conv = std::make_shared<Conv>(std::move(made));
  const auto workspace = std::make_shared<std::vector<std::byte>>(conv->workspace_size(operands.x.shape()) *
                                                                  static_cast<std::size_t>(threads));
  return [conv, workspace, x = operands.x, y = operands.y, threads] {
    support::require(threads == 1 ? conv->run(x, y, *workspace)
                                  : conv->run(x, y, *workspace, dwconv::OpenMpExecutor(threads)));
  };
}

template <class T>
static Call prepared_call(const Operands<T>& operands, int threads,
                          const dwconv::WeightStorage& storage = {}) {
  return call_of(support::AnyConv<T>(operands, storage), operands, threads);
}

}  // namespace bench
