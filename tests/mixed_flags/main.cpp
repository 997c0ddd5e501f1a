// The AVX-512 object is linked first, so the linker keeps its copy of any function that the two share. On a
// processor without AVX the baseline call then crashes.
#include <dwconv/core/view.hpp>
#include <vector>

float with_baseline(const dwconv::TensorView<const float>& x, const dwconv::TensorView<float>& y);

int main() {
  const std::vector<float> x(800, 1);
  std::vector<float> y(800);
  return with_baseline(dwconv::nchw(x.data(), 1, 2, 20, 20), dwconv::nchw(y.data(), 1, 2, 20, 20)) ==
                 4 + 4 + 9
             ? 0
             : 1;
}
