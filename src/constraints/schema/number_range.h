#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include "constraints/schema/automaton.h"

namespace fovea::schema {

/// One end of a range, in decimal digits.
struct RangeEnd {
  bool is_negative = false;
  std::string whole;     ///< without leading zeros, or "0"
  std::string fraction;  ///< without trailing zeros
  bool is_exclusive = false;

  auto operator<=>(const RangeEnd&) const = default;
};

struct NumberRange {
  std::array<std::optional<RangeEnd>, 2> ends;  ///< lower, upper
  std::size_t whole_digits = 0;
  std::size_t fraction_digits = 0;
  std::int64_t divisor = 1;  ///< only without a fraction

  auto operator<=>(const NumberRange&) const = default;
};

/// The numbers in `range`, without an exponent or a negative zero.
Automaton range_automaton(const NumberRange& range, StepBudget& budget);

}  // namespace fovea::schema
