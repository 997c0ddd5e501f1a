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

/// Runs the contender on a poisoned y. oneDNN adds in another order, so it gets a tolerance.
template <class T>
void check_result(const Contender& contender, Buffer<T>& y, const std::vector<T>& expected, float tolerance) {
  std::fill(y.begin(), y.end(), T(1e4F));
  contender.call();
  const auto close = [tolerance](float a, float b) {
    return std::abs(a - b) <= tolerance * (1 + std::abs(b));
  };
  if (!std::equal(y.begin(), y.end(), expected.begin(), close))
    throw std::runtime_error(contender.name() + " gave another result");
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
  Buffer<T> x(support::element_count(layer.x), options.offset);
  Buffer<T> y(support::element_count(layer.y()), options.offset);
  Buffer<T> weight(support::element_count(layer.weight()));
  Buffer<T> bias(static_cast<std::size_t>(layer.channels()));
  support::Random random(1);
  for (Buffer<T>* buffer : {&x, &weight, &bias}) random.fill(*buffer);
  const Operands<T> operands{layer,
                             layout,
                             dense(x.data(), layer.x, layout),
                             dense(weight.data(), layer.weight(), dwconv::Layout::nchw),
                             dense(y.data(), layer.y(), layout),
                             bias};

  std::vector<Contender> forms = dwconv_forms(operands, options.threads);
#ifdef DWCONV_BENCH_DISPATCH
  forms.push_back(dispatched_form(operands, options.threads));
#endif
  if (!options.forms) forms.erase(forms.begin() + 1, forms.end());
  const double first_seconds = seconds_per_call([&] {
    if (!options.reference) return forms.front().call();
    support::require(dwconv::reference::depthwise_conv_2d(operands.x, operands.weight, operands.bias,
                                                          operands.y, layer.params));
  });
  const std::vector<T> expected(y.begin(), y.end());
  check_result(forms.front(), y, expected, 0);

  // The two best go on to the turns, so that a close call among them cannot go against oneDNN.
  std::vector<Contender> peers = fastest(onednn_variants(operands), 2);
  for (const Contender& peer : peers)
    check_result(peer, y, expected, std::is_same_v<T, float> ? 1e-3F : 2e-2F);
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
  if (options.threads == 1)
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

}  // namespace bench
