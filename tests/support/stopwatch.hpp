// Timing for the examples.
#pragma once

#include <algorithm>
#include <chrono>
#include <vector>

namespace support {

/// After a warm-up, over at least five calls and a twentieth of a second.
template <class Function>
double median_seconds(const Function& function) {
  function();
  std::vector<double> times;
  for (double total = 0; times.size() < 5 || total < 0.05; total += times.back()) {
    const auto start = std::chrono::steady_clock::now();
    function();
    times.push_back(std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  std::sort(times.begin(), times.end());
  return times[times.size() / 2];
}

}  // namespace support
