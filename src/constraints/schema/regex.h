#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "constraints/schema/automaton.h"

namespace fovea::schema {

/// Validators in JavaScript, Python and Rust disagree on \d, \w, \s, the dot and $.
enum class Reading : std::uint8_t {
  narrow,  ///< what all of them match
  wide,    ///< what any of them may match
};

struct Regex {
  enum class Kind : std::uint8_t {
    characters,
    sequence,
    choice,
    repeat,
    start,
    end,
    end_of_last_line,
    ahead,
    not_ahead
  };

  Kind kind = Kind::sequence;
  std::vector<Regex> parts;
  CharSet characters;
  int least = 0;
  std::optional<int> most;
};

/// Both throw Unenforceable.
Regex parse_regex(std::string_view pattern, Reading reading, StepBudget& budget);
/// The texts in which `pattern` is found. Leaving out those over `longest` can save many states.
Automaton regex_automaton(std::string_view pattern, Reading reading, StepBudget& budget,
                          std::optional<int> longest = {});

/// The repeat in a pattern that is just ^CLASS{m,n}$, read narrowly. Nothing for any other, or a bad one.
std::optional<Regex> repeated_class(std::string_view pattern, StepBudget& budget);

inline Reading opposite(Reading reading) {
  return reading == Reading::narrow ? Reading::wide : Reading::narrow;
}

/// These take what they read from the front of `rest`, and throw Unenforceable.
bool take(std::string_view& rest, std::string_view prefix);
char32_t take_character(std::string_view& rest);
/// After a backslash.
CharSet take_escape(std::string_view& rest, Reading reading);
/// After an opening bracket.
CharSet take_class(std::string_view& rest, Reading reading, StepBudget& budget);

}  // namespace fovea::schema
