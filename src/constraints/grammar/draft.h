#pragma once

#include <array>
#include <map>
#include <string>
#include <unordered_map>

#include "constraints/grammar/builder.h"
#include "constraints/grammar/rules.h"

namespace fovea::grammar {

/// A GrammarBuilder's rules so far. A Node is a RuleId.
struct GrammarBuilder::RuleDraft {
  static constexpr RuleId kEmpty = 0;
  static constexpr RuleId kNothing = 1;

  RuleId add(const Rule& rule);
  RuleId byte(const ByteSet& set, bool takes_control);
  RuleId pair(RuleId first, RuleId second);
  RuleId choice(std::vector<RuleId> alternatives);
  Rule listed(const std::vector<RuleId>& alternatives);

  /// The UTF-8 of the characters in `ranges` from `base` on: one of `count` bytes from `first_byte`, and then
  /// `trailing` more.
  RuleId encodings(std::span<const CharRange> ranges, char32_t base, int first_byte, int count, int trailing);

  Rules rules{.list = {Rule{}, Rule{Rule::Kind::choice}}};

  // What has been made before. A rule that is shared is also matched only once.
  std::array<std::unordered_map<ByteSet, RuleId>, 2> bytes;  ///< by takes_control
  std::array<RuleId, 256> literal_bytes{};
  std::array<RuleId, 4> any_trailing{};
  std::map<std::u32string, RuleId> classes;
};

}  // namespace fovea::grammar
