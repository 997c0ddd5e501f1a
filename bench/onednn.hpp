// The peer: every way in which oneDNN can take a layer from the caller's layout to the caller's layout.
#pragma once

#include <vector>

#include "operands.hpp"
#include "timing.hpp"

namespace bench {

/// Weights are packed here, outside the timing. Empty in a build without oneDNN.
template <class T>
std::vector<Contender> onednn_variants(const Operands<T>& operands);

}  // namespace bench
