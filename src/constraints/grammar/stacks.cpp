#include "constraints/grammar/stacks.h"

#include <algorithm>
#include <tuple>

#include "base/error.h"

namespace fovea::grammar {
namespace {

constexpr std::size_t kMostSteps = 10'000'000;
/// Stacks that differ only further down stay apart, which is still correct. This bounds the recursion.
constexpr int kDeepestJoin = 16;

/// Makes x{1,3} and x{4,9} over the same stacks into x{1,9}. Otherwise a repeat of something like [a-z]+
/// would keep a frame for every count that the text could have reached.
void join_counts(std::vector<StackFrame>& frames) {
  std::ranges::sort(frames, {},
                    [](const StackFrame& f) { return std::tuple(f.rule, f.memory, f.below, f.least); });
  std::size_t last = 0;
  for (const StackFrame& frame : frames) {
    StackFrame& kept = frames[last];
    if (frame.rule == kept.rule && frame.memory == kept.memory && frame.below == kept.below &&
        frame.least - 1 <= kept.most) {
      kept.most = std::max(kept.most, frame.most);
    } else {
      frames[++last] = frame;
    }
  }
  frames.resize(last + 1);
}

}  // namespace

Stacks::Stacks() : slots_(256) {
  push({});
}

std::size_t Stacks::slot_of(std::span<const StackFrame> wanted) const {
  std::uint64_t hash = 0;
  for (const StackFrame& frame : wanted) {
    for (const int field : {frame.rule, frame.least, frame.most, frame.below, frame.memory})
      hash = (hash ^ hash >> 29 ^ static_cast<std::uint32_t>(field)) * 0x9E3779B97F4A7C15U;
  }
  for (std::size_t slot = hash >> 32;; ++slot) {
    slot &= slots_.size() - 1;
    if (slots_[slot] == kDead || std::ranges::equal(frames(slots_[slot]), wanted)) return slot;
  }
}

State Stacks::intern(std::span<const StackFrame> wanted) {
  if (2 * starts_.size() > slots_.size()) {
    slots_.assign(2 * slots_.size(), kDead);
    for (State state = kEnded; state < size(); ++state) slots_[slot_of(frames(state))] = state;
  }
  State& slot = slots_[slot_of(wanted)];
  if (slot == kDead) {
    frames_.insert(frames_.end(), wanted.begin(), wanted.end());
    starts_.push_back(static_cast<std::uint32_t>(frames_.size()));
    slot = size() - 1;
  }
  return slot;
}

State Stacks::unite(std::span<State> states, int depth) {
  if (states.size() <= 1) return states.empty() ? kDead : states.front();
  spend(states.size());
  std::ranges::sort(states);
  std::vector<State> members(states.begin(), std::unique(states.begin(), states.end()));
  if (members.size() == 1) return members.front();
  if (const auto known = unions_.find(members); known != unions_.end()) return known->second;

  std::vector<StackFrame> all;
  for (const State member : members) {
    const std::span<const StackFrame> tops = frames(member);
    spend(tops.size());
    all.insert(all.end(), tops.begin(), tops.end());
  }
  join_counts(all);
  std::ranges::sort(
      all, {}, [](const StackFrame& f) { return std::tuple(f.rule, f.memory, f.least, f.most, f.below); });
  if (depth < kDeepestJoin) join_equal_tops(all, depth);
  const State result = intern(all);
  constexpr std::size_t kBytesOfAnEntry = 96;
  union_bytes_ += kBytesOfAnEntry + members.size() * sizeof(State);
  unions_.emplace(std::move(members), result);
  return result;
}

void Stacks::join_equal_tops(std::vector<StackFrame>& sorted, int depth) {
  std::size_t kept = 0;
  std::vector<State> belows;
  for (std::size_t next = 0; next < sorted.size();) {
    StackFrame top = sorted[next];
    const auto is_alike = [&](const StackFrame& f) {
      return f.rule == top.rule && f.memory == top.memory && f.least == top.least && f.most == top.most;
    };
    belows.clear();
    while (next < sorted.size() && is_alike(sorted[next])) belows.push_back(sorted[next++].below);
    top.below = unite(belows, depth + 1);
    sorted[kept++] = top;
  }
  sorted.resize(kept);
}

State Stacks::keep_only(State state) {
  // What lies below a state was made before it.
  std::vector<bool> is_needed(state + 1);
  is_needed[state] = true;
  for (State id = state; id > kEnded; --id) {
    if (!is_needed[id]) continue;
    for (const StackFrame& frame : frames(id)) is_needed[frame.below] = is_needed[frame.memory] = true;
  }
  Stacks kept;
  std::vector<State> new_ids{kDead, kEnded};
  std::vector<StackFrame> tops;
  for (State id = kEnded + 1; id <= state; ++id) {
    tops.clear();
    if (is_needed[id]) tops.assign(frames(id).begin(), frames(id).end());
    for (StackFrame& frame : tops) {
      frame.below = new_ids[frame.below];
      frame.memory = new_ids[frame.memory];
    }
    new_ids.push_back(is_needed[id] ? kept.intern(tops) : kDead);
  }
  *this = std::move(kept);
  return new_ids[state];
}

std::size_t Stacks::bytes() const {
  return frames_.size() * sizeof(StackFrame) + (starts_.size() + slots_.size()) * sizeof(State) +
         union_bytes_;
}

void Stacks::spend(std::size_t steps) {
  steps_ += steps;
  if (steps_ > kMostSteps) fail("the grammar is too ambiguous: one token takes over {} steps", kMostSteps);
}

}  // namespace fovea::grammar
