#pragma once

#include <optional>
#include <string_view>

#include "constraints/grammar/characters.h"

namespace fovea::schema {

using grammar::CharSet;
using grammar::inverted;
using grammar::kLastCode;
using grammar::united;

CharSet without(const CharSet& set, const CharSet& removed);
bool holds(const CharSet& set, char32_t code);

/// A Unicode general category, such as L or Lu.
std::optional<CharSet> general_category(std::string_view name);

}  // namespace fovea::schema
