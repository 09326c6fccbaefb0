#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "constraints/grammar/rules.h"

namespace fovea::grammar {

/// A set of stacks of rules: all the ways in which a text may go on.
using State = std::int32_t;

constexpr State kDead = 0;   ///< no stack
constexpr State kEnded = 1;  ///< the empty stack

/// A rule on top of a set of stacks. For a repeat, the counts are those that remain.
struct StackFrame {
  static constexpr RuleId kBottom = -1;

  RuleId rule = kBottom;
  int least = 0;
  int most = 0;
  State below = kDead;
  /// What the rule remembers, as a stack whose frames hold numbers in place of rules: a list's items so far,
  /// or the budget that is left of a limit.
  State memory = kDead;

  bool operator==(const StackFrame&) const = default;
};

/// Stores each State once, as its top frames. Stacks share what lies below, so a text with exponentially
/// many readings still takes little room.
class Stacks {
 public:
  Stacks();

  /// Valid until the next State is made.
  std::span<const StackFrame> frames(State state) const {
    return std::span(frames_).subspan(starts_[state], starts_[state + 1] - starts_[state]);
  }

  State push(const StackFrame& frame) { return intern({&frame, 1}); }
  /// Reorders `states`.
  State unite(std::span<State> states, int depth = 0);

  /// Forgets all but `state`, and returns its new id.
  State keep_only(State state);

  int size() const { return static_cast<int>(starts_.size()) - 1; }
  std::size_t bytes() const;

  /// Fails once too much has been spent since `renew_budget`.
  void spend(std::size_t steps);
  void renew_budget() { steps_ = 0; }

 private:
  State intern(std::span<const StackFrame> frames);
  std::size_t slot_of(std::span<const StackFrame> frames) const;
  void join_equal_tops(std::vector<StackFrame>& frames, int depth);

  std::vector<StackFrame> frames_;
  std::vector<std::uint32_t> starts_{0, 0};
  std::vector<State> slots_;  ///< a hash table, in which kDead is a free slot
  std::map<std::vector<State>, State> unions_;
  std::size_t union_bytes_ = 0;
  std::size_t steps_ = 0;
};

}  // namespace fovea::grammar
