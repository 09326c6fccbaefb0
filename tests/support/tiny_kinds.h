#pragma once

// The lists of tiny checkpoints that tools/tiny defines, as parameters of a test suite.

#include <gtest/gtest.h>

#include <algorithm>
#include <fstream>
#include <string>
#include <vector>

namespace fovea::test {

/// The names of the lists are in tools/tiny_checkpoint.py. GoogleTest fails a suite that gets no kinds.
inline auto kinds_in(const std::vector<std::string>& lists) {
  std::vector<std::string> kinds;
  std::ifstream file(FOVEA_TINY_MODELS ".txt");
  for (std::string list, kind; file >> list >> kind;) {
    if (std::ranges::count(lists, list) > 0) kinds.push_back(kind);
  }
  return testing::ValuesIn(kinds);
}

/// Every family that reads images, with its variants.
inline auto every_kind() {
  return kinds_in({"vision_families", "vision_variants"});
}

inline std::string kind_as_name(const testing::TestParamInfo<std::string>& kind) {
  std::string name = kind.param;
  std::ranges::replace(name, '-', '_');
  return name;
}

}  // namespace fovea::test
