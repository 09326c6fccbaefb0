#pragma once

#include <map>

#include "constraints/schema/number_range.h"
#include "constraints/schema/shape.h"

namespace fovea::schema {

/// The spellings of the numbers that a shape allows.
class Numbers {
 public:
  explicit Numbers(SchemaContext& source) : source_(source) {}

  /// The same range gives the same object.
  const Automaton& of(const MergedSchema& shape);

 private:
  const Automaton& cached(const NumberRange& range, int parts_of_one);

  SchemaContext& source_;
  std::map<std::pair<NumberRange, int>, Automaton> automata_;
};

bool allows_number(const MergedSchema& shape, const JsonValue& number);
bool has_empty_range(const MergedSchema& shape);

}  // namespace fovea::schema
