// Prints each layer as it is timed, then the geometric means for each element type and layout.
#pragma once

#include <benchmark/benchmark.h>

#include <vector>

namespace bench {

class SummaryReporter : public benchmark::ConsoleReporter {
 public:
  SummaryReporter() : ConsoleReporter(OO_Tabular) {}

  void ReportRuns(const std::vector<Run>& runs) override;
  void Finalize() override;

 private:
  std::vector<Run> runs_;
};

}  // namespace bench
