#pragma once

#include <map>
#include <optional>

#include <string_view>
#include "constraints/schema/automaton.h"
#include "constraints/schema/shape.h"

namespace fovea::schema {

struct StringSet {
  const Automaton* content;
  CountRange length;

  bool holds(std::string_view text) const;
};

/// The strings that a shape's patterns, formats and lengths allow.
class Strings {
 public:
  explicit Strings(SchemaContext& source) : source_(source) {}

  /// The same patterns and formats give the same automaton.
  StringSet of(const MergedSchema& shape);

 private:
  /// ^CLASS{m,n}$ as any number of that class, and a length.
  struct CharacterRun {
    Automaton content;
    CountRange length;
  };

  /// Null if the pattern is anything else.
  const CharacterRun* as_run(std::string_view pattern);
  const Automaton* narrowed(const Automaton* content, const Automaton* by, const JsonValue& keyword);

  SchemaContext& source_;
  const Automaton anything_ = Automaton::anything();
  std::map<std::pair<const Automaton*, const Automaton*>, std::optional<Automaton>> intersections_;
  std::map<std::string_view, std::optional<CharacterRun>> runs_;
};

/// Strings that every validator accepts under one `format`.
struct StringFormat {
  Automaton automaton;
  std::optional<int> longest;
};

/// Null if it is unknown. Unless `shape` narrows it further, a URI is a web address, since Pydantic writes
/// the same format for HttpUrl. A pattern that says how a time ends may drop its seconds and zone, as Zod's
/// do.
const StringFormat* find_format(std::string_view name, const MergedSchema& shape);

/// Whether validators check more under this name than a pattern beside it could say.
bool needs_own_check(std::string_view format);

}  // namespace fovea::schema
