#pragma once

#include <map>
#include <string_view>
#include <vector>

#include "constraints/grammar/characters.h"
#include "constraints/schema/budget.h"

namespace fovea::schema {

using grammar::CharSet;
using grammar::general_category;
using grammar::inverted;
using grammar::kLastCode;
using grammar::united;

/// A deterministic automaton over code points. It starts in state 0, and every edge leads on to acceptance.
struct Automaton {
  static constexpr int kDead = -1;

  struct Edge {
    char32_t first;
    char32_t last;
    int target;
  };

  struct State {
    std::vector<Edge> edges;  ///< sorted
    bool accepting = false;

    int next(char32_t code) const;
    /// `first` must come after every edge so far.
    void add(char32_t first, char32_t last, int target);
  };

  std::vector<State> states;

  static Automaton anything();
  static Automaton one_of(std::vector<std::string_view> words);

  bool is_empty() const { return !states[0].accepting && states[0].edges.empty(); }
  bool accepts(std::string_view text) const;
  /// The fewest characters from each state to acceptance, or kDead.
  std::vector<int> distances() const;
};

Automaton intersection(const Automaton& a, const Automaton& b, StepBudget& budget);
Automaton difference(const Automaton& a, const Automaton& b, StepBudget& budget);

/// Drops dead ends, and merges equal states where that is quick.
Automaton simplified(const Automaton& automaton);

/// The automaton whose states are the keys that `start` leads to. `describe(key, edge)` calls
/// `edge(first, last, next_key)` in order of character, and returns whether `key` accepts.
template <typename Key, typename Describe>
Automaton explore(const Key& start, StepBudget& budget, Describe describe, std::size_t most = kMostStates) {
  std::map<Key, int> numbers{{start, 0}};
  std::vector<const Key*> keys{&numbers.begin()->first};
  Automaton automaton;
  while (automaton.states.size() < keys.size()) {
    if (keys.size() > most) throw Unenforceable(fmt::format("it needs more than {} states", kMostStates));
    Automaton::State state;
    state.accepting =
        describe(*keys[automaton.states.size()], [&](char32_t first, char32_t last, const Key& key) {
          budget.spend(1);
          const auto [entry, is_new] = numbers.try_emplace(key, static_cast<int>(keys.size()));
          if (is_new) keys.push_back(&entry->first);
          state.add(first, last, entry->second);
        });
    automaton.states.push_back(std::move(state));
  }
  return simplified(automaton);
}

/// Splits the code points into intervals that no range begins or ends within.
class CharPartition {
 public:
  template <typename Ranges>
  void cut_at(const Ranges& ranges) {
    for (const auto& range : ranges) cuts_.insert(cuts_.end(), {range.first, range.last + 1});
  }

  std::vector<grammar::CharRange> list();

 private:
  std::vector<char32_t> cuts_;
};

}  // namespace fovea::schema
