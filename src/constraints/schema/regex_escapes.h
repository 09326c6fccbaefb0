#pragma once

#include <string_view>

#include "constraints/schema/regex.h"

namespace fovea::schema {

inline Reading opposite(Reading reading) {
  return reading == Reading::narrow ? Reading::wide : Reading::narrow;
}

/// These take what they read from the front of `rest`, and throw Unenforceable.
bool take(std::string_view& rest, std::string_view prefix);
char32_t take_character(std::string_view& rest);
/// After a backslash.
CharSet take_escape(std::string_view& rest, Reading reading);
/// After an opening bracket.
CharSet take_class(std::string_view& rest, Reading reading, Budget& budget);

}  // namespace fovea::schema
