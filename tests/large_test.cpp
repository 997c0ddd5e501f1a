// Tensors of more than 2^31 elements. They need 9 GB, so only `dwconv_tests [large]` runs them.
#include <cstddef>
#include <cstdint>
#include <vector>

#include "dwconv/eigen/im2col.hpp"
#include "support/catch.hpp"
#include "support/trial.hpp"

namespace {

using dwconv::Index;
using dwconv::Layout;

template <class T>
std::vector<T> patterned(const dwconv::Shape& shape) {
  support::Random random(1);
  std::vector<T> pattern(65537);
  random.fill(pattern);
  std::vector<T> values(support::element_count(shape));
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = pattern[i % 65537];
  return values;
}

}  // namespace

TEMPLATE_TEST_CASE("operators reach past 2^31 elements", "[.][large]", dwconv::half, std::int8_t) {
  support::Random random(1);
  std::vector<TestType> x = patterned<TestType>({1, 32, 8200, 8300});
  std::vector<TestType> y(x.size());
  REQUIRE(x.size() > std::size_t{1} << 31);
  for (const char* numbers :
       {"1,32,8200,8300,1,3,3,1,1,1,1,1,1,1,1", "1,32,8200,8300,1,3,3,1,1,1,1,1,1,1,1,32",
        "1,32,8200,8300,1,1,1,1,1,1,1,0,0,0,0,32,1"}) {
    for (const Layout layout : {Layout::nchw, Layout::nhwc}) {
      // The last rows are a small layer of their own, whose first output row sees padding that the whole does
      // not.
      const support::Layer whole = support::parse_layer("", numbers);
      support::Layer tail = whole;
      tail.x.h = 3;
      support::Trial<TestType> trial(tail, layout, random);
      const auto all_x = dense(x.data(), whole.x, layout);
      const auto all_y = dense(y.data(), whole.y(), layout);
      const support::AnyConv<TestType> conv(trial.operands());
      support::require(conv.run(all_x, all_y, support::GuardedBytes(conv.workspace_size(whole.x))));

      support::Operands<TestType> plain = trial.operands();
      plain.x = all_x.slice({0, 0, whole.x.h - 3, 0}, tail.x);
      run_reference(plain);
      Index wrong = 0;
      support::for_each_index({1, 32, 2, whole.x.w}, [&](Index n, Index c, Index h, Index w) {
        wrong += support::same_value(all_y(n, c, whole.x.h - 2 + h, w), plain.y(n, c, 1 + h, w)) ? 0 : 1;
      });
      CHECK(wrong == 0);
    }
  }
}

TEST_CASE("im2col reaches past 2^31 elements", "[.][large]") {
  const dwconv::Shape shape{1, 16, 4002, 4002};
  const std::vector<std::int8_t> x = patterned<std::int8_t>(shape);
  const auto matrix = dwconv::im2col(dwconv::dense(x.data(), shape, Layout::nhwc), {3, 3}).value();
  REQUIRE(matrix.size() == std::size_t{4000} * 4000 * 144);
  support::for_each_index({1, 16, 3, 3}, [&](Index /*n*/, Index c, Index u, Index v) {
    CHECK(matrix(0, 0, 4000 * 4000 - 1, c * 9 + u * 3 + v) ==
          dwconv::dense(x.data(), shape, Layout::nhwc)(0, c, 3999 + u, 3999 + v));
  });
}
