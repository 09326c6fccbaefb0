#pragma once

#include <vector>

#include "constraints/grammar/builder.h"

namespace fovea::grammar {

inline constexpr char32_t kLastCode = 0x10FFFF;

/// Sorted ranges that do not touch.
using CharSet = std::vector<CharRange>;

/// From ranges in any order.
CharSet united(std::vector<CharRange> ranges);
CharSet inverted(const CharSet& set);

}  // namespace fovea::grammar
