// DWCONV_TEST_SEED gives the tests other shapes and data.
#pragma once

#include <cstdlib>
#include <string>

#include "support/data.hpp"

namespace support {

inline Random seeded(std::size_t salt) {
  const char* const seed = std::getenv("DWCONV_TEST_SEED");
  return Random(salt + (seed != nullptr ? 100 * std::stoul(seed) : 0));
}

}  // namespace support
