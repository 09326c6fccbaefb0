#pragma once

#include <map>

#include "constraints/schema/number_range.h"
#include "constraints/schema/shape.h"

namespace fovea::schema {

/// The spellings of the numbers that a shape allows.
class Numbers {
 public:
  explicit Numbers(Source& source) : source_(source) {}

  /// The same range gives the same object.
  const Automaton& of(const Shape& shape);

 private:
  const Automaton& cached(const NumberRange& range, int parts_of_one);

  Source& source_;
  std::map<std::pair<NumberRange, int>, Automaton> automata_;
};

bool allows_number(const Shape& shape, const Json& number);
bool has_empty_range(const Shape& shape);

}  // namespace fovea::schema
