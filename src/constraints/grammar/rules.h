#pragma once

#include <bitset>
#include <climits>
#include <cstdint>
#include <span>
#include <vector>

#include "fovea/types/error.h"

namespace fovea::grammar {

using ByteSet = std::bitset<256>;
using RuleId = std::int32_t;

constexpr int kUnbounded = INT_MAX;

struct Rule {
  enum class Kind : std::uint8_t {
    empty,
    byte,    ///< one of Rules::byte_sets[first]
    pair,    ///< `first`, then `second`
    choice,  ///< one of Rules::alternatives, from `first` up to `second`
    repeat,  ///< `first`, from `least` to `most` times
    alias,   ///< `first`, which is negative until it is defined
    /// From `least` to `most` items in any order, each at most once. Rules::alternatives has, from `first` up
    /// to `second`, the separator, the `required` items and then the optional ones.
    list,
    limit,  ///< `first`, with a budget of `most` steps. Choices, aliases and steps hand the budget on
    step,   ///< as a pair, but it needs a budget of `least`, and `second` gets one less than it has
  };

  Kind kind = Kind::empty;
  bool takes_control = false;  ///< the byte may come from a control token
  bool is_nullable = false;    ///< set by `compile`
  std::int32_t first = 0;
  std::int32_t second = 0;
  int least = 0;
  int most = 0;
  int required : 31 = 0;
  bool repeats_last : 1 = false;  ///< a list's last item may repeat, but counts only once towards `least`

  bool has_second() const { return kind == Kind::pair || kind == Kind::step; }
  bool has_alternatives() const { return kind == Kind::choice || kind == Kind::list; }
};

struct Rules {
  std::span<const RuleId> alternatives_of(const Rule& choice) const {
    return std::span(alternatives).subspan(choice.first, choice.second - choice.first);
  }

  template <typename Visit>
  void for_each_part(const Rule& rule, Visit visit) const {
    using enum Rule::Kind;
    if (rule.has_second() || rule.kind == repeat || rule.kind == limit ||
        (rule.kind == alias && rule.first >= 0))
      visit(rule.first);
    if (rule.has_second()) visit(rule.second);
    if (!rule.has_alternatives()) return;
    for (const RuleId alternative : alternatives_of(rule)) visit(alternative);
  }

  std::vector<Rule> list;
  std::vector<RuleId> alternatives;
  std::vector<ByteSet> byte_sets;
  RuleId root = 0;
  std::uint64_t serial = 0;  ///< no other result of `compile` has the same
};

struct LeftRecursion : Error {
  explicit LeftRecursion(RuleId on_cycle)
      : Error("the grammar refers to itself before it has matched any text"), alias(on_cycle) {}

  RuleId alias;
};

/// The rules that the root needs and that match some text. Each has a higher id than any that it may begin
/// with, and a repeat of a nullable rule has a `least` of 0.
Rules compile(Rules draft);

}  // namespace fovea::grammar
