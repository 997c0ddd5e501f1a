// An executor for OpenMP. Compile and link with OpenMP to use it.
#pragma once

#include <omp.h>

#include "dwconv/core/config.hpp"

namespace dwconv {
inline namespace DWCONV_TARGET {

class OpenMpExecutor {
 public:
  /// By default, as many threads as a parallel region would get.
  explicit OpenMpExecutor(int threads = omp_get_max_threads()) : threads_(threads < 1 ? 1 : threads) {}

  [[nodiscard]] int concurrency() const { return threads_; }

  template <class Function>
  void operator()(Index count, const Function& function) const {
#pragma omp parallel for num_threads(threads_) schedule(static)
    for (Index index = 0; index < count; ++index) function(index);
  }

 private:
  int threads_;
};

}  // namespace DWCONV_TARGET
}  // namespace dwconv
