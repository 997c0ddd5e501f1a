// Prints the instruction set in use and a hash of the results of many layers. The hash must be the same for
// every processor, compiler and set of flags.
#include <cinttypes>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <stdexcept>
#include <string>

#include "dwconv/dwconv.hpp"
#include "support/trial.hpp"

namespace {

template <class T>
void hash_layers(std::uint64_t& hash) {
  support::Random random(1);
  for (int i = 0; i < 180; ++i) {
    const auto layout = i % 2 == 0 ? dwconv::Layout::nchw : dwconv::Layout::nhwc;
    support::Trial<T> trial(support::random_layer<T>(random, static_cast<support::Kind>(i % 3), 60000),
                            layout, random);
    const support::AnyConv<T> conv(trial.operands());
    support::require(
        conv.run(trial.x(), trial.y(), support::GuardedBytes(conv.workspace_size(trial.x().shape()))));
    support::for_each_index(trial.y().shape(), [&](auto... at) {
      const float value = trial.y()(at...);
      hash = (hash ^ (value == 0 ? 0 : dwconv::detail::bit_cast<std::uint32_t>(value))) * 0x100000001b3U;
      hash ^= hash >> 32;
    });
    if (const std::string fault = trial.fault(); !fault.empty()) throw std::runtime_error(fault);
  }
}

}  // namespace

int main() try {
  std::uint64_t hash = 0;
  hash_layers<float>(hash);
  hash_layers<dwconv::half>(hash);
  hash_layers<dwconv::bfloat16>(hash);
  hash_layers<std::int8_t>(hash);
  std::printf("%s %016" PRIx64 "\n", dwconv::active_isa(), hash);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
