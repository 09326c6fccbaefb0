#pragma once

#include <algorithm>
#include <vector>

#include "constraints/grammar/stacks.h"

namespace fovea::grammar {

/// What a list in any order has had so far, and what may come next without a dead end.
/// The items so far are a stack of their own, StackFrame::memory, of positions among the list's parts. So
/// only the orders that a text tries take memory, not all subsets of the items.
class ListProgress {
 public:
  static constexpr int kSeparator = 0;  ///< its position; it is on the stack only until the next item

  ListProgress(const Rule& list, State taken, Stacks& stacks)
      : list_(list),
        stacks_(stacks),
        items_(taken),
        is_taken_(list.second - list.first),
        missing_(list.required) {
    if (taken == kDead) return;
    const StackFrame top = stacks.frames(taken).front();
    is_after_item_ = top.rule != kSeparator;
    if (!is_after_item_) items_ = top.below;
    for (State rest = items_; rest != kDead; rest = stacks.frames(rest).front().below) {
      const int position = stacks.frames(rest).front().rule;
      ++written_;
      if (!is_taken_[position]) ++distinct_;
      if (position <= list.required) --missing_;
      is_taken_[position] = true;
    }
    stacks.spend(written_ / 16);  // following a link is that much quicker than a step
  }

  bool is_complete() const { return is_after_item_ && owed() == 0; }

  /// Calls visit(position, taken) for each part that may come next, with the stack that then holds.
  template <typename Visit>
  void for_each_next(const Visit& visit) const {
    for (int position = kSeparator + 1; position < std::ssize(is_taken_); ++position) {
      if (!allows(position)) continue;
      if (is_after_item_) return visit(kSeparator, with(kSeparator));
      // Repeats that need no counting leave no trace, so that the states repeat too.
      visit(position, is_taken_[position] && list_.most == kUnbounded ? items_ : with(position));
    }
  }

 private:
  /// The fewest items that must still come.
  int owed() const { return std::max(missing_, list_.least - distinct_); }

  bool allows(int position) const {
    const int room = list_.most - written_;
    const bool repeats = list_.repeats_last && position + 1 == std::ssize(is_taken_);
    // Or else a model that overlooks a required item could add others without end.
    if (repeats && missing_ > 0) return false;
    if (!is_taken_[position]) return position <= list_.required || missing_ < room;
    return repeats && owed() < room;
  }

  State with(int position) const { return stacks_.push({.rule = position, .below = items_}); }

  const Rule& list_;
  Stacks& stacks_;
  State items_;
  std::vector<bool> is_taken_;  ///< by position
  bool is_after_item_ = false;
  int written_ = 0;
  int distinct_ = 0;
  int missing_;  ///< of the required items
};

}  // namespace fovea::grammar
