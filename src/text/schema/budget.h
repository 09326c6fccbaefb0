#pragma once

#include <cstddef>

#include "base/error.h"

namespace fovea::schema {

inline constexpr std::size_t kMostBytes = 1 << 20;
inline constexpr std::size_t kMostValues = 200'000;
inline constexpr std::size_t kMostLevels =
    128;  ///< of JSON, of references in a row, and of a pattern's groups
inline constexpr std::size_t kMostCombinations = 1024;
inline constexpr std::size_t kMostStates = 20'000;
inline constexpr std::size_t kMostSteps = 5'000'000;

/// Why one keyword cannot be enforced. Whoever knows the keyword catches it.
class Unenforceable : public Error {
 public:
  using Error::Error;
};

/// The work that one schema may take. Every loop that can outgrow the schema's text pays here.
class Budget {
 public:
  void spend(std::size_t steps) {
    spent_ += steps;
    if (spent_ > kMostSteps) fail("the schema is too complex: it takes over {} steps to compile", kMostSteps);
  }

 private:
  std::size_t spent_ = 0;
};

}  // namespace fovea::schema
