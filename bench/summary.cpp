#include "summary.hpp"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <map>
#include <string>

namespace bench {
namespace {

struct Ratios {
  std::vector<double> values;

  [[nodiscard]] double geometric_mean() const {
    double sum = 0;
    for (const double value : values) sum += std::log(value);
    return std::exp(sum / static_cast<double>(values.size()));
  }
};

}  // namespace

void SummaryReporter::ReportRuns(const std::vector<Run>& runs) {
  ConsoleReporter::ReportRuns(runs);
  std::copy_if(runs.begin(), runs.end(), std::back_inserter(runs_),
               [](const Run& run) { return run.run_type == Run::RT_Iteration; });
}

void SummaryReporter::Finalize() {
  constexpr double kLongLayerMicroseconds = 20;
  std::map<std::string, std::map<std::string, Ratios>> by_counter;
  std::map<std::string, int> converted;
  for (const Run& run : runs_) {
    const std::string name = run.benchmark_name();
    const std::string cell = name.substr(0, name.find('/', name.find('/') + 1));
    converted[cell] += run.report_label.rfind("converted", 0) == 0 ? 1 : 0;
    for (const auto& [counter, value] : run.counters) {
      // Packing the weights is a fixed cost, and so is starting threads. Each is judged where it can fade.
      const bool fixed_cost = counter == "one_call" || counter == "specified" || counter == "one_thread";
      const double least = counter == "one_thread" ? 100 / value : kLongLayerMicroseconds;
      if (counter.find('/') != std::string::npos || (fixed_cost && run.GetAdjustedRealTime() < least))
        continue;
      by_counter[counter][cell].values.push_back(value);
    }
  }

  std::printf("\nEach time over that of prepared dwconv; for the floor, that is our share of it.\n");
  std::printf("%-11s %-18s %6s %8s %8s %8s\n", "", "", "layers", "geomean", "lowest", "highest");
  for (const auto& [counter, cells] : by_counter) {
    for (const auto& [cell, ratios] : cells) {
      const auto [lowest, highest] = std::minmax_element(ratios.values.begin(), ratios.values.end());
      std::printf("%-11s %-18s %6zu %8.2f %8.2f %8.2f", counter.c_str(), cell.c_str(), ratios.values.size(),
                  ratios.geometric_mean(), *lowest, *highest);
      if (counter == "oneDNN" && converted[cell] > 0)
        std::printf("  (on %d, its float kernel between two conversions)", converted[cell]);
      std::printf("\n");
    }
  }
}

}  // namespace bench
