// core: hands the boxes of an output to the caller's Part, or to the caller's executor.
#pragma once

#include <type_traits>

#include "dwconv/core/arithmetic.hpp"
#include "dwconv/core/checks.hpp"
#include "dwconv/core/params.hpp"
#include "dwconv/core/split.hpp"
#include "dwconv/core/status.hpp"

namespace dwconv::detail {
inline namespace DWCONV_TARGET {

/// About five microseconds of vector operations. Less than that is not worth a thread.
constexpr Index kLeastCostOfPart = 30000;

struct CallingThread {
  [[nodiscard]] static int concurrency() { return 1; }

  template <class Function>
  void operator()(Index count, const Function& function) const {
    for (Index index = 0; index < count; ++index) function(index);
  }
};

template <class Executor, class = void>
inline constexpr bool kKnowsConcurrency = false;
template <class Executor>
inline constexpr bool
    kKnowsConcurrency<Executor, std::void_t<decltype(std::declval<Executor&>().concurrency())>> = true;

template <class Executor>
Index part_count(Executor& executor, Index cost) {
  const Index most = cost / kLeastCostOfPart;
  if constexpr (kKnowsConcurrency<Executor>) {
    return max(1, min(most, static_cast<Index>(executor.concurrency())));
  } else {
    // The thread count is unknown. A power of two divides among the usual ones.
    Index count = 1;
    while (count < 16 && count * 2 <= most) count *= 2;
    return count;
  }
}

/// Calls run(box of the problem) for the share that `work` stands for: a Part, or all of it for an executor.
template <class AnyProblem, class Work, class Run>
DWCONV_INLINE Status distribute(const AnyProblem& problem, Index grain, Index cost, Work& work, Run run) {
  const auto run_part = [&](Part part) {
    if (problem.y.shape().n == 0) return;
    if (part.count == 1) return run(problem);
    const Box box = box_of(part, problem.y.shape(), problem.layout, grain);
    if (!box.empty()) run(narrowed(problem, box));
  };
  if constexpr (std::is_same_v<std::remove_const_t<Work>, Part>) {
    DWCONV_TRY(check_part(work));
    run_part(work);
  } else if (const Index count = part_count(work, cost); count == 1) {
    run_part(Part{0, 1});
  } else {
    work(count, [&run_part, count](Index index) { run_part(Part{index, count}); });
  }
  return {};
}

}  // namespace DWCONV_TARGET
}  // namespace dwconv::detail
