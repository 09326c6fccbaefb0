#pragma once

#include <map>
#include <optional>
#include <string_view>
#include <tuple>

#include "constraints/schema/budget.h"
#include "constraints/schema/json.h"
#include "constraints/schema/regex.h"
#include "constraints/schema/schema.h"

namespace fovea::schema {

/// One schema while it is compiled: its text, its patterns, and what to do about a keyword that cannot be
/// enforced.
class Source {
 public:
  Source(std::string_view schema, Unsupported unsupported) : document_(schema), unsupported_(unsupported) {}

  const Json& root() const { return document_.root(); }
  Budget& budget() { return budget_; }
  /// For making one automaton from patterns. Running out of it loses only that pattern.
  Budget& pattern_budget();
  bool is_strict() const { return unsupported_ == Unsupported::refuse; }

  /// Fails, unless such keywords are to be ignored. Then the caller goes on without this one.
  void refuse(const Json& keyword, std::string_view why) const;
  /// Refuses `keyword` unless `holds`, which it returns.
  bool require(bool holds, const Json& keyword, std::string_view why) const;

  /// The value that a `$ref` names. These two return null after a refusal.
  const Json* resolve(const Json& reference) const;
  const Automaton* pattern(std::string_view regex, const Json& keyword, Reading reading,
                           std::optional<int> longest = {});

 private:
  Document document_;
  Unsupported unsupported_;
  Budget budget_;
  Budget pattern_budget_;
  std::map<std::tuple<std::string_view, Reading, std::optional<int>>, std::optional<Automaton>> patterns_;
};

}  // namespace fovea::schema
