#include "measure.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <vector>

#include "buffer.hpp"
#include "floor.hpp"
#include "forms.hpp"
#include "onednn.hpp"

namespace bench {
namespace {

constexpr int kLeastTurns = 5;
constexpr int kMostTurns = 15;
constexpr double kSecondsForTurns = 0.25;

/// Runs the contender on a poisoned y. Exactly, unless it is oneDNN, which adds in another order.
template <class T>
void check_result(const Contender& contender, Buffer<T>& y, const std::vector<T>& expected, bool exactly) {
  std::fill(y.begin(), y.end(), T(99));
  contender.call();
  const auto close = [exactly](float a, float b) {
    const float tolerance = sizeof(T) == 1 ? 2 : (sizeof(T) == 2 ? 4e-2F : 1e-3F) * (1 + std::abs(b));
    return std::abs(a - b) <= (exactly ? 0 : tolerance);
  };
  if (!std::equal(y.begin(), y.end(), expected.begin(), close))
    throw std::runtime_error(contender.name() + " gave another result");
}

/// The two best go on to the turns, so that a close call among them cannot go against oneDNN.
template <class T>
std::vector<Contender> best_of_onednn(const LayerData<T>& data) {
  if (data.halves.empty()) return fastest(onednn_variants(data.operands), 2);
  const std::vector<Contender> depthwise = fastest(onednn_variants(data.halves[0]), 2);
  const std::vector<Contender> pointwise = fastest(onednn_variants(data.halves[1]), 2);
  std::vector<Contender> pairs;
  for (const Contender& first : depthwise) {
    for (const Contender& second : pointwise) {
      pairs.emplace_back(first.name() + "+" + second.name(),
                         in_sequence(first.function(), second.function()));
    }
  }
  return fastest(pairs, 2);
}

void take_turns(const std::vector<Contender*>& contenders) {
  double seconds = 0;
  for (int turn = 0; turn < kLeastTurns || (turn < kMostTurns && seconds < kSecondsForTurns); ++turn) {
    for (Contender* contender : contenders) seconds += 2 * contender->take_turn();
  }
}

}  // namespace

template <class T>
void measure(benchmark::State& state, const support::Layer& layer, dwconv::Layout layout,
             const Options& options) {
  LayerData<T> data(layer, layout, options.offset);
  Buffer<T>& x = data.x;
  Buffer<T>& y = data.y;
  if constexpr (dwconv::detail::kIsQuantized<T>) data.set_rounding(options.rounding);

  std::vector<Contender> forms = dwconv_forms(data, options.threads, options.forms);
#ifdef DWCONV_BENCH_DISPATCH
  if (options.forms) forms.push_back(dispatched_form(data.operands, options.threads));
#endif
  const double first_seconds =
      seconds_per_call([&] { options.reference ? run_reference(data.operands) : forms.front().call(); });
  const std::vector<T> expected(y.begin(), y.end());
  check_result(forms.front(), y, expected, true);

  std::vector<Contender> peers = best_of_onednn(data);
  for (const Contender& peer : peers) check_result(peer, y, expected, false);
  Contender streaming("stream",
                      [&] { stream(x.data(), x.size() * sizeof(T), y.data(), y.size() * sizeof(T)); });

  std::vector<Contender*> all{&streaming};
  for (auto* group : {&forms, &peers}) {
    for (Contender& contender : *group) all.push_back(&contender);
  }
  while (state.KeepRunning()) {
    take_turns(all);
    state.SetIterationTime(forms.front().median());
  }

  const double seconds = forms.front().median();
  state.counters["GFLOP/s"] = 2 * multiply_adds(layer) / seconds / 1e9;
  state.counters["GB/s"] = static_cast<double>((x.size() + y.size()) * sizeof(T)) / seconds / 1e9;
  if (options.threads == 1 && layer.kind != Kind::depthwise && sizeof(T) > 1)
    state.counters["peak"] = multiply_adds(layer) / peak_rate() / seconds;
  if (options.threads == 1 && sizeof(T) > 1)
    state.counters["floor"] = std::max(streaming.median(), multiply_adds(layer) / peak_rate()) / seconds;
  if (options.reference) state.counters["reference"] = first_seconds / seconds;
  for (auto form = forms.begin() + 1; form != forms.end(); ++form)
    state.counters[form->name()] = form->median() / seconds;
  if (peers.empty()) return;
  const Contender& best = peers.front().median() <= peers.back().median() ? peers.front() : peers.back();
  state.counters["oneDNN"] = best.median() / seconds;
  state.SetLabel(best.name());
}

template void measure<float>(benchmark::State&, const support::Layer&, dwconv::Layout, const Options&);
template void measure<dwconv::half>(benchmark::State&, const support::Layer&, dwconv::Layout, const Options&);
template void measure<dwconv::bfloat16>(benchmark::State&, const support::Layer&, dwconv::Layout,
                                        const Options&);
template void measure<std::int8_t>(benchmark::State&, const support::Layer&, dwconv::Layout, const Options&);

}  // namespace bench
