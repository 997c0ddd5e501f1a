// Runs a trial through its prepared operator in each way that a caller can.
#pragma once

#include <algorithm>
#include <cstring>
#include <string>

#include "support/trial.hpp"

namespace support {

/// Each band of x is copied to guarded memory, so that reading another row is a crash.
template <class T>
void run_in_bands(const AnyConv<T>& conv, const Trial<T>& trial, dwconv::Span<std::byte> workspace,
                  Random& random) {
  const dwconv::Shape& x = trial.x().shape();
  const dwconv::Shape& y = trial.y().shape();
  for (dwconv::Rows rows{0, 0}; (rows.first += rows.count) < y.h;) {
    rows.count = random.between((y.h - rows.first + 3) / 4, y.h - rows.first);
    const dwconv::Rows needed = input_rows(x.h, trial.weight().shape().h, trial.params(), rows).value();
    const GuardedTensor<T> band({x.n, x.c, needed.count, x.w}, {trial.operands().layout, random.one_in(2)});
    for_each_index(band.view().shape(), [&](Index n, Index c, Index h, Index w) {
      band.view()(n, c, h, w) = trial.x()(n, c, needed.first + h, w);
    });
    require(conv.run(band.view(), trial.y().slice({0, 0, rows.first, 0}, {y.n, y.c, rows.count, y.w}),
                     workspace, dwconv::Band{x.h, needed.first, rows.first}));
  }
}

/// The first fault, or none.
template <class T>
std::string exercise(Trial<T>& trial, Random& random) {
  const GuardedBytes storage(AnyConv<T>::storage_size(trial.operands()));
  const AnyConv<T> conv(trial.operands(), storage);
  const std::size_t size = conv.workspace_size(trial.x().shape());
  const GuardedBytes workspace(size + static_cast<std::size_t>(random.between(0, 3)));

  require(conv.run(trial.x(), trial.y(), workspace));
  if (const std::string fault = trial.fault(); !fault.empty()) return "whole: " + fault;

  // Last to first, so that a part which writes past its end spoils one that is done.
  const Index parts = random.between(2, 9);
  for (Index index = parts - 1; index >= 0; --index) {
    require(conv.run(trial.x(), trial.y(), workspace, dwconv::Part{index, parts}));
  }
  if (const std::string fault = trial.fault(); !fault.empty()) return "in parts: " + fault;

  if constexpr (dwconv::detail::kIsQuantized<T>) {
    require(
        AnyConv<T>(trial.operands(), dwconv::WeightStorage::in_place()).run(trial.x(), trial.y(), workspace));
    if (const std::string fault = trial.fault(); !fault.empty()) return "in place: " + fault;
  }

  run_in_bands(conv, trial, workspace, random);
  if (const std::string fault = trial.fault(); !fault.empty()) return "in bands: " + fault;
  return kNoFault;
}

}  // namespace support
