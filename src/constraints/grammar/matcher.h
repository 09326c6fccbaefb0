#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "constraints/grammar/stacks.h"
#include "fovea/types/grammar.h"

namespace fovea::grammar {

/// Follows one text through a grammar, byte by byte. It is a DFA over sets of parser stacks, built lazily.
/// From any state but kDead the text can be completed.
class Matcher {
 public:
  explicit Matcher(Grammar grammar);

  State state() const { return state_; }
  /// Any other State that was known before may lose its meaning.
  void move_to(State state);

  State after(State state, unsigned char byte) {
    const Expansion& from = expansion(state);
    const unsigned column = byte - from.lowest_byte;
    if (column >= from.columns) return kDead;
    const std::size_t at = from.first_transition + column;
    if (transitions_[at] == kUnknown) transitions_[at] = follow(state, byte, false);
    return transitions_[at];
  }
  State after(State state, std::string_view bytes);
  State after_control_token(State state, std::string_view spelling);

  /// Moves past `bytes`, of any length. Returns false, with the state at kDead, if the grammar refuses them.
  bool read(std::string_view bytes);

  bool is_complete() { return expansion(state_).is_complete; }

  /// The memory in use.
  std::size_t bytes() const;

 private:
  static constexpr State kUnknown = -1;

  /// A byte rule that may come next, and the state after it.
  struct Exit {
    RuleId rule;
    State target;
  };
  struct Expansion {
    std::uint32_t first_exit = 0;
    std::uint32_t end_exit = 0;
    std::uint32_t first_transition = 0;
    std::uint16_t columns = 0;
    std::uint8_t lowest_byte = 0;
    bool is_made : 1 = false;
    bool is_complete : 1 = false;
  };

  const Expansion& expansion(State state) {
    if (state >= std::ssize(expansions_) || !expansions_[state].is_made) expand(state);
    return expansions_[state];
  }
  void expand(State state);
  bool schedule_tops(State state);
  void schedule(const StackFrame& frame);
  bool may_be_empty(const StackFrame& frame);
  void open(RuleId id, State below, State memory);
  State follow(State state, unsigned char byte, bool is_control);
  StackFrame frame_of(RuleId id, State below, State memory = kDead) const;
  void require_room() const;

  Grammar grammar_;
  const Rules* rules_;
  Stacks stacks_;
  State state_;
  std::size_t kept_bytes_ = 0;

  std::vector<Expansion> expansions_;  ///< by State
  std::vector<Exit> exits_;
  std::vector<State> transitions_;

  // Working memory.
  std::vector<StackFrame> agenda_;  ///< a heap, with the highest rule on top
  std::vector<State> states_;
  std::vector<State> last_visitors_;  ///< by State: the one whose expansion last came by
};

}  // namespace fovea::grammar
