#include "constraints/grammar/matcher.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "constraints/grammar/list_progress.h"

namespace fovea::grammar {
namespace {

constexpr std::size_t kCacheBytes = std::size_t{4} << 20;
constexpr std::size_t kMostBytes = std::size_t{64} << 20;

/// Frames with the same key are expanded together.
constexpr auto kAgendaOrder = [](const StackFrame& frame) {
  return std::int64_t{frame.rule} << 32 | frame.memory;
};

}  // namespace

Matcher::Matcher(Grammar grammar)
    : grammar_(std::move(grammar)),
      rules_(&grammar_.rules()),
      state_(stacks_.push(frame_of(rules_->root, kEnded))) {}

StackFrame Matcher::frame_of(RuleId id, State below, State memory) const {
  const Rule& rule = rules_->list[id];
  return {id, rule.least, rule.most, below, memory};
}

void Matcher::move_to(State state) {
  state_ = state;
  stacks_.renew_budget();
  // Garbage collection. The threshold grows with the live set, so the amortised cost is constant.
  if (bytes() < kCacheBytes + 2 * kept_bytes_) return;
  state_ = stacks_.keep_only(state);
  expansions_.clear();
  exits_.clear();
  transitions_.clear();
  last_visitors_.clear();
  kept_bytes_ = bytes();
}

State Matcher::after(State state, std::string_view bytes) {
  for (std::size_t i = 0; i < bytes.size() && state != kDead; ++i) state = after(state, bytes[i]);
  return state;
}

State Matcher::after_control_token(State state, std::string_view spelling) {
  for (std::size_t i = 0; i < spelling.size() && state != kDead; ++i)
    state = follow(state, spelling[i], true);
  return state;
}

bool Matcher::read(std::string_view bytes) {
  for (std::size_t i = 0; i < bytes.size() && state_ != kDead; ++i) move_to(after(state_, bytes[i]));
  return state_ != kDead;
}

State Matcher::follow(State state, unsigned char byte, bool is_control) {
  const Expansion& from = expansion(state);
  stacks_.spend((from.end_exit - from.first_exit) / 16);  // testing a bit is that much quicker than a step
  states_.clear();
  for (std::size_t i = from.first_exit; i < from.end_exit; ++i) {
    const Rule& rule = rules_->list[exits_[i].rule];
    if (rules_->byte_sets[rule.first][byte] && (rule.takes_control || !is_control))
      states_.push_back(exits_[i].target);
  }
  require_room();
  return stacks_.unite(states_);
}

/// Rules are opened from the highest id down, so each is opened once, over all the stacks that lead to it.
void Matcher::expand(State state) {
  Expansion result{.first_exit = static_cast<std::uint32_t>(exits_.size()), .is_made = true};
  result.is_complete = schedule_tops(state);
  while (!agenda_.empty()) {
    const StackFrame top = agenda_.front();
    const bool is_repeat = rules_->list[top.rule].kind == Rule::Kind::repeat;
    states_.clear();
    while (!agenda_.empty() && kAgendaOrder(agenda_.front()) == kAgendaOrder(top)) {
      std::ranges::pop_heap(agenda_, {}, kAgendaOrder);
      StackFrame frame = agenda_.back();
      agenda_.pop_back();
      if (is_repeat && frame.most > 1) {
        frame.least = std::max(frame.least - 1, 0);
        if (frame.most != kUnbounded) --frame.most;
        frame.below = stacks_.push(frame);
      }
      states_.push_back(frame.below);
    }
    open(top.rule, stacks_.unite(states_), top.memory);
    require_room();
  }
  result.end_exit = static_cast<std::uint32_t>(exits_.size());

  ByteSet allowed;
  for (std::size_t i = result.first_exit; i < result.end_exit; ++i)
    allowed |= rules_->byte_sets[rules_->list[exits_[i].rule].first];
  std::size_t lowest = 0;
  std::size_t end = allowed.size();
  while (end > 0 && !allowed[end - 1]) --end;
  while (lowest < end && !allowed[lowest]) ++lowest;
  result.lowest_byte = static_cast<std::uint8_t>(lowest);
  result.columns = static_cast<std::uint16_t>(end - lowest);
  result.first_transition = static_cast<std::uint32_t>(transitions_.size());
  for (std::size_t byte = lowest; byte < end; ++byte)
    transitions_.push_back(allowed[byte] ? kUnknown : kDead);
  expansions_.resize(stacks_.size());
  expansions_[state] = result;
}

/// Schedules the top frames, and those under any that may match nothing. Returns whether that reaches the
/// bottom. From here on a scheduled rule stands only for its texts that are not empty.
bool Matcher::schedule_tops(State state) {
  bool is_complete = false;
  last_visitors_.resize(stacks_.size());
  states_.assign(1, state);
  while (!states_.empty()) {
    const std::span<const StackFrame> frames = stacks_.frames(states_.back());
    states_.pop_back();
    for (const StackFrame& frame : frames) {
      if (frame.rule == StackFrame::kBottom) {
        is_complete = true;
        continue;
      }
      schedule(frame);
      if (may_be_empty(frame) && std::exchange(last_visitors_[frame.below], state) != state)
        states_.push_back(frame.below);
    }
  }
  return is_complete;
}

void Matcher::schedule(const StackFrame& frame) {
  stacks_.spend(1);
  agenda_.push_back(frame);
  std::ranges::push_heap(agenda_, {}, kAgendaOrder);
}

bool Matcher::may_be_empty(const StackFrame& frame) {
  const Rule& rule = rules_->list[frame.rule];
  if (rule.kind == Rule::Kind::list) return ListProgress(rule, frame.memory, stacks_).is_complete();
  return rule.kind == Rule::Kind::repeat ? frame.least == 0 : rule.is_nullable;
}

void Matcher::open(RuleId id, State below, State memory) {
  const Rule& rule = rules_->list[id];
  if (rule.kind == Rule::Kind::byte) {
    exits_.push_back({id, below});
  } else if (rule.kind == Rule::Kind::pair) {
    const StackFrame second = frame_of(rule.second, below);
    schedule(frame_of(rule.first, stacks_.push(second)));
    if (rules_->list[rule.first].is_nullable) schedule(second);
  } else if (rule.kind == Rule::Kind::list) {
    ListProgress(rule, memory, stacks_).for_each_next([&](int position, State taken) {
      schedule(frame_of(rules_->alternatives_of(rule)[position], stacks_.push(frame_of(id, below, taken))));
    });
  } else if (rule.kind == Rule::Kind::limit) {
    schedule(frame_of(rule.first, below, stacks_.push({.rule = rule.most})));
  } else if (rule.kind == Rule::Kind::step) {
    const int budget = stacks_.frames(memory).front().rule;
    if (budget < rule.least) return;
    const StackFrame next = frame_of(rule.second, below, stacks_.push({.rule = budget - 1}));
    schedule(frame_of(rule.first, stacks_.push(next)));
  } else {
    rules_->for_each_part(rule, [&](RuleId part) { schedule(frame_of(part, below, memory)); });
  }
}

std::size_t Matcher::bytes() const {
  return stacks_.bytes() + expansions_.size() * sizeof(Expansion) + exits_.size() * sizeof(Exit) +
         (transitions_.size() + last_visitors_.size()) * sizeof(State) + agenda_.size() * sizeof(StackFrame);
}

void Matcher::require_room() const {
  if (bytes() > kMostBytes) {
    fail("the grammar is too ambiguous, or the text too deeply nested: matching takes over {} MiB",
         kMostBytes >> 20);
  }
}

}  // namespace fovea::grammar
