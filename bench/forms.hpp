// The ways to call dwconv, as contenders.
#pragma once

#include <memory>
#include <vector>

#include "dwconv/depthwise.hpp"
#include "dwconv/openmp.hpp"
#include "operands.hpp"
#include "support/trial.hpp"
#include "timing.hpp"

namespace bench {

/// The prepared form first, then the others.
template <class T>
std::vector<Contender> dwconv_forms(const Operands<T>& operands, int threads);

/// The prepared form, from a source file that links dwconv::dispatch and has no -march.
template <class T>
Contender dispatched_form(const Operands<T>& operands, int threads);

/// Static, since it means other kernels in each source file.
template <class T>
static Call prepared_call(const Operands<T>& operands, const dwconv::Activation& activation, int threads) {
  dwconv::Params params = operands.layer.params;
  params.activation = activation;
  const auto conv = std::make_shared<dwconv::DepthwiseConv2d<T>>(
      dwconv::DepthwiseConv2d<T>::create(operands.weight, operands.bias, params, operands.layout).value());
  if (threads == 1) return [conv, &operands] { support::require(conv->run(operands.x, operands.y)); };
  return [conv, &operands, threads] {
    support::require(conv->run(operands.x, operands.y, dwconv::OpenMpExecutor(threads)));
  };
}

}  // namespace bench
