#include "constraints/schema/automaton.h"

#include <algorithm>
#include <string>
#include <utility>

#include "base/utf8.h"

namespace fovea::schema {
namespace {

constexpr int kDead = Automaton::kDead;

Automaton::State relabelled(const Automaton::State& state, const std::vector<int>& labels) {
  Automaton::State result{{}, state.accepting};
  for (const Automaton::Edge& edge : state.edges) {
    if (labels[edge.target] != kDead) result.add(edge.first, edge.last, labels[edge.target]);
  }
  return result;
}

/// One round of Moore's algorithm. Returns the number of groups, which are numbered in order of appearance.
std::size_t refine(const Automaton& automaton, std::vector<int>& groups) {
  std::map<std::u32string, int> numbers;
  std::vector<int> refined(groups.size(), kDead);
  for (std::size_t at = 0; at < groups.size(); ++at) {
    if (groups[at] == kDead) continue;
    std::u32string signature(1, static_cast<char32_t>(groups[at]));
    for (const Automaton::Edge& edge : relabelled(automaton.states[at], groups).edges) {
      signature += {edge.first, edge.last, static_cast<char32_t>(edge.target)};
    }
    refined[at] = numbers.try_emplace(std::move(signature), static_cast<int>(numbers.size())).first->second;
  }
  groups = std::move(refined);
  return numbers.size();
}

/// The texts of `a` that `b` accepts, or without `wanted` rejects.
Automaton product(const Automaton& a, const Automaton& b, bool wanted, StepBudget& budget) {
  const Automaton::State dead;
  const auto describe = [&](std::pair<int, int> key, auto edge) {
    const Automaton::State& left = a.states[key.first];
    const Automaton::State& right = key.second == kDead ? dead : b.states[key.second];
    CharPartition partition;
    partition.cut_at(left.edges);
    partition.cut_at(right.edges);
    for (const auto [first, last] : partition.list()) {
      const std::pair next(left.next(first), right.next(first));
      if (next.first != kDead && (next.second != kDead || !wanted)) edge(first, last, next);
    }
    return left.accepting && right.accepting == wanted;
  };
  return explore(std::pair(0, 0), budget, describe, kMostStates + a.states.size() + b.states.size());
}

}  // namespace

int Automaton::State::next(char32_t code) const {
  const auto edge = std::ranges::lower_bound(edges, code, {}, &Edge::last);
  return edge != edges.end() && edge->first <= code ? edge->target : kDead;
}

void Automaton::State::add(char32_t first, char32_t last, int target) {
  if (!edges.empty() && edges.back().target == target && edges.back().last + 1 == first) {
    edges.back().last = last;
  } else {
    edges.push_back({first, last, target});
  }
}

Automaton Automaton::anything() {
  return {{State{{{0, kLastCode, 0}}, true}}};
}

Automaton Automaton::one_of(std::vector<std::string_view> words) {
  std::ranges::sort(words);  // UTF-8 sorts as its code points do
  Automaton trie{{State{}}};
  for (const std::string_view word : words) {
    int state = 0;
    for (std::size_t at = 0; at < word.size(); at += character_at(word, at).size) {
      const char32_t code = character_at(word, at).code;
      if (trie.states[state].next(code) == kDead) {
        trie.states[state].add(code, code, static_cast<int>(trie.states.size()));
        trie.states.emplace_back();
      }
      state = trie.states[state].next(code);
    }
    trie.states[state].accepting = true;
  }
  return trie;
}

bool Automaton::accepts(std::string_view text) const {
  int state = 0;
  for (std::size_t at = 0; at < text.size() && state != kDead; at += character_at(text, at).size) {
    state = states[state].next(character_at(text, at).code);
  }
  return state != kDead && states[state].accepting;
}

std::vector<int> Automaton::distances() const {
  std::vector<std::vector<int>> sources(states.size());
  std::vector<int> result(states.size(), kDead);
  std::vector<int> queue;
  for (int state = 0; state < std::ssize(states); ++state) {
    for (const Edge& edge : states[state].edges) sources[edge.target].push_back(state);
    if (!states[state].accepting) continue;
    result[state] = 0;
    queue.push_back(state);
  }
  for (std::size_t at = 0; at < queue.size(); ++at) {
    for (const int source : sources[queue[at]]) {
      if (result[source] != kDead) continue;
      result[source] = result[queue[at]] + 1;
      queue.push_back(source);
    }
  }
  return result;
}

Automaton intersection(const Automaton& a, const Automaton& b, StepBudget& budget) {
  return product(a, b, true, budget);
}

Automaton difference(const Automaton& a, const Automaton& b, StepBudget& budget) {
  return product(a, b, false, budget);
}

Automaton simplified(const Automaton& automaton) {
  // A chain takes a round for each state, and has nothing to merge.
  constexpr int kMostRounds = 6;
  std::vector<int> groups = automaton.distances();
  if (groups[0] == kDead) return {{Automaton::State{}}};
  bool settled = false;
  std::size_t count = 0;
  for (int round = 0; round < kMostRounds && !settled; ++round) {
    const std::size_t before = std::exchange(count, refine(automaton, groups));
    settled = count == before;
  }
  Automaton result;
  int live = 0;
  for (int& group : groups) {
    if (!settled && group != kDead) group = live++;
  }
  for (std::size_t at = 0; at < groups.size(); ++at) {
    if (groups[at] == std::ssize(result.states))
      result.states.push_back(relabelled(automaton.states[at], groups));
  }
  return result;
}

std::vector<grammar::CharRange> CharPartition::list() {
  std::ranges::sort(cuts_);
  std::vector<grammar::CharRange> partition;
  for (std::size_t at = 1; at < cuts_.size(); ++at) {
    if (cuts_[at - 1] != cuts_[at]) partition.push_back({cuts_[at - 1], cuts_[at] - 1});
  }
  return partition;
}

}  // namespace fovea::schema
