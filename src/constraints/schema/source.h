#pragma once

#include <map>
#include <optional>
#include <string_view>
#include <tuple>

#include "base/json.h"
#include "constraints/schema/budget.h"
#include "constraints/schema/regex.h"
#include "constraints/schema/schema.h"

namespace fovea::schema {

/// Without an exponent: a whole number exactly, and any other in the fewest digits that read back as it.
std::string decimal_digits(double number);

/// Equal for values that JSON Schema calls equal.
std::string canonical(const JsonValue& value);

/// The state of one compilation: its work budget, its compiled patterns, and what to do about a keyword that
/// cannot be enforced.
class SchemaContext {
 public:
  explicit SchemaContext(Unsupported unsupported) : unsupported_(unsupported) {}

  /// canonical(value), charged to the budget.
  std::string paid_canonical(const JsonValue& value);
  StepBudget& budget() { return budget_; }
  /// For making one automaton from patterns. Running out of it loses only that pattern.
  StepBudget& pattern_budget();
  bool is_strict() const { return unsupported_ == Unsupported::refuse; }

  /// Fails, unless such keywords are to be ignored. Then the caller goes on without this one.
  void refuse(const JsonValue& keyword, std::string_view why) const;
  /// Refuses `keyword` unless `holds`, which it returns.
  bool require(bool holds, const JsonValue& keyword, std::string_view why) const;

  /// The value that a `$ref` names. These two return null after a refusal.
  const JsonValue* resolve(const JsonValue& reference) const;
  const Automaton* pattern(std::string_view regex, const JsonValue& keyword, Reading reading,
                           std::optional<int> longest = {});

 private:
  Unsupported unsupported_;
  StepBudget budget_;
  StepBudget pattern_budget_;
  std::map<std::tuple<std::string_view, Reading, std::optional<int>>, std::optional<Automaton>> patterns_;
};

}  // namespace fovea::schema
