#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "base/error.h"

namespace fovea::schema {

inline constexpr std::size_t kMostBytes = 1 << 20;
inline constexpr std::size_t kMostValues = 200'000;
inline constexpr std::size_t kMostLevels =
    128;  ///< of JSON, of references in a row, and of a pattern's groups
inline constexpr std::size_t kMostCombinations = 1024;
inline constexpr std::size_t kMostStates = 20'000;
inline constexpr std::size_t kMostSteps = 5'000'000;

/// Why one keyword cannot be enforced. The caller that knows the keyword catches it.
class Unenforceable : public Error {
 public:
  using Error::Error;
};

/// The work that one schema may take. Every loop that can outgrow the schema's text is charged to it.
class StepBudget {
 public:
  void spend(std::size_t steps) {
    spent_ += steps;
    if (spent_ > ration_end_) throw Unenforceable("it takes too many steps to compile");
    if (spent_ > kMostSteps) fail("the schema is too complex: it takes over {} steps to compile", kMostSteps);
  }

  /// From now on, spending over one of `shares` parts of what is left is Unenforceable.
  void ration(std::size_t shares) {
    spent_ = std::min(spent_, kMostSteps);
    ration_end_ = spent_ + (kMostSteps - spent_) / shares;
  }

 private:
  std::size_t spent_ = 0;
  std::size_t ration_end_ = SIZE_MAX;
};

}  // namespace fovea::schema
