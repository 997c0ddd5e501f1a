// Times several contenders in turns, so that the machine's noise falls on all alike.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <functional>
#include <string>
#include <utility>
#include <vector>

namespace bench {

using Call = std::function<void()>;

inline Call in_sequence(const Call& first, const Call& second) {
  return [first, second] {
    first();
    second();
  };
}

inline double seconds_per_call(const Call& call, int calls = 1) {
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < calls; ++i) call();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / calls;
}

class Contender {
 public:
  Contender(std::string name, Call call) : name_(std::move(name)), call_(std::move(call)) {}

  /// One call to warm the caches, then enough calls to outlast the clock's own cost.
  double take_turn() {
    constexpr double kTurnSeconds = 500e-6;
    const double warm_up = seconds_per_call(call_);
    const double estimate = samples_.empty() ? warm_up : samples_.back();
    samples_.push_back(seconds_per_call(call_, static_cast<int>(kTurnSeconds / estimate) + 1));
    return samples_.back();
  }

  [[nodiscard]] double median() const {
    std::vector<double> sorted = samples_;
    std::sort(sorted.begin(), sorted.end());
    return sorted[sorted.size() / 2];
  }

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const Call& function() const { return call_; }
  void call() const { call_(); }
  void forget() { samples_.clear(); }

 private:
  std::string name_;
  Call call_;
  std::vector<double> samples_;
};

/// The fastest `count` of the candidates. One that is far behind after a turn gets no more.
inline std::vector<Contender> fastest(std::vector<Contender> candidates, std::size_t count) {
  const auto faster = [](const Contender& a, const Contender& b) { return a.median() < b.median(); };
  for (int turn = 0; turn < 3 && !candidates.empty(); ++turn) {
    for (Contender& candidate : candidates) candidate.take_turn();
    std::sort(candidates.begin(), candidates.end(), faster);
    while (candidates.back().median() > 3 * candidates.front().median()) candidates.pop_back();
  }
  while (candidates.size() > count) candidates.pop_back();
  for (Contender& candidate : candidates) candidate.forget();
  return candidates;
}

}  // namespace bench
