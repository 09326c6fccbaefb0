#pragma once

#include <map>
#include <optional>
#include <string>

#include "constraints/schema/shape.h"

namespace fovea::schema {

struct StringSet {
  const Automaton* content;
  Count length;

  bool holds(std::string_view text) const;
};

/// The strings that a shape's patterns, formats and lengths allow.
class Strings {
 public:
  explicit Strings(Source& source) : source_(source) {}

  /// The same patterns and formats give the same automaton.
  StringSet of(const Shape& shape);

 private:
  /// ^CLASS{m,n}$ as any number of that class, and a length.
  struct Run {
    Automaton content;
    Count length;
  };

  /// Null if the pattern is anything else.
  const Run* as_run(std::string_view pattern);
  const Automaton* narrowed(const Automaton* content, const Automaton* by, const Json& keyword);

  Source& source_;
  const Automaton anything_ = Automaton::anything();
  std::map<std::pair<const Automaton*, const Automaton*>, std::optional<Automaton>> intersections_;
  std::map<std::string_view, std::optional<Run>> runs_;
};

}  // namespace fovea::schema
