#pragma once

#include <vector>

#include <optional>
#include <string_view>
#include "constraints/grammar/builder.h"

namespace fovea::grammar {

inline constexpr char32_t kLastCode = 0x10FFFF;

/// Sorted ranges that do not touch.
using CharSet = std::vector<CharRange>;

/// From ranges in any order.
CharSet united(std::vector<CharRange> ranges);
CharSet inverted(const CharSet& set);

CharSet without(const CharSet& set, const CharSet& removed);
bool holds(const CharSet& set, char32_t code);

/// A Unicode general category, such as L or Lu.
std::optional<CharSet> general_category(std::string_view name);

}  // namespace fovea::grammar
