#include "constraints/schema/regex.h"

#include <algorithm>
#include <set>

namespace fovea::schema {
namespace {

/// Thompson's construction and then the subset construction. A look-ahead becomes an automaton of its own, a
/// guard, which runs beside the thread that passed it for the rest of the text.
class DfaBuilder {
 public:
  explicit DfaBuilder(StepBudget& budget) : budget_(budget) {}

  /// The texts that begin with a match. `at_start` is whether ^ holds before them.
  Automaton run(const Regex& regex, bool at_start) {
    steps_.push_back({&any_, {kMatched}});
    const int entry = build(regex, kMatched);
    return explore(closure({{entry, {}}}, at_start), budget_,
                   [&](const Threads& threads, auto edge) { return describe(threads, edge); });
  }

 private:
  using Kind = Regex::Kind;
  static constexpr int kMatched = 0;

  struct NfaState {
    const Regex* test;  ///< null for a fork
    std::vector<int> next;
  };

  struct NfaThread {
    int step;
    std::vector<int> guards;  ///< sorted states in guards_, which must all come to accept
    auto operator<=>(const NfaThread&) const = default;
  };
  using Threads = std::vector<NfaThread>;

  int add(NfaState step) {
    steps_.push_back(std::move(step));
    return static_cast<int>(steps_.size()) - 1;
  }

  int build(const Regex& regex, int next) {
    budget_.spend(1);
    if (++built_ > 10 * kMostStates)
      throw Unenforceable(fmt::format("it needs more than {} states", kMostStates));
    if (regex.kind == Kind::repeat) return build_repeat(regex, next);
    if (regex.kind == Kind::sequence) {
      for (auto part = regex.parts.rbegin(); part != regex.parts.rend(); ++part) next = build(*part, next);
      return next;
    }
    if (regex.kind != Kind::choice) return add({&regex, {next}});
    std::vector<int> entries;
    for (const Regex& part : regex.parts) entries.push_back(build(part, next));
    return entries.size() == 1 ? entries[0] : add({nullptr, std::move(entries)});
  }

  int build_repeat(const Regex& regex, int next) {
    int entry = next;
    if (regex.most) {
      for (int count = regex.least; count < *regex.most; ++count) {
        entry = add({nullptr, {build(regex.parts[0], entry), next}});
      }
    } else {
      entry = add({nullptr, {next}});
      const int body = build(regex.parts[0], entry);
      steps_[entry].next.push_back(body);
    }
    for (int count = 0; count < regex.least; ++count) entry = build(regex.parts[0], entry);
    return entry;
  }

  Automaton guard_automaton(const Regex& test, bool at_start) {
    if (test.kind == Kind::end) return Automaton::one_of({""});
    if (test.kind == Kind::end_of_last_line) return Automaton::one_of({"", "\n"});
    const Automaton ahead = DfaBuilder(budget_).run(test.parts[0], at_start);
    return test.kind == Kind::ahead ? ahead : difference(Automaton::anything(), ahead, budget_);
  }

  int guard(const Regex& test, bool at_start) {
    const auto [entry, is_new] =
        guard_starts_.try_emplace({&test, at_start}, static_cast<int>(guards_.size()));
    if (is_new) {
      for (Automaton::State& state : guard_automaton(test, at_start).states) {
        for (Automaton::Edge& edge : state.edges) edge.target += entry->second;
        guards_.push_back(std::move(state));
      }
    }
    return entry->second;
  }

  /// False if the guard has failed. One that no longer can is left out.
  bool add_guard(std::vector<int>& guards, int state) const {
    if (state == Automaton::kDead) return false;
    const auto& [edges, accepting] = guards_[state];
    const bool is_met = accepting && edges.size() == 1 && edges[0].target == state && edges[0].first == 0 &&
                        edges[0].last == kLastCode;
    const auto place = std::ranges::lower_bound(guards, state);
    if (!is_met && (place == guards.end() || *place != state)) guards.insert(place, state);
    return true;
  }

  /// The threads that wait for a character.
  Threads closure(Threads open, bool at_start) {
    std::set<NfaThread> seen;
    Threads waiting;
    while (!open.empty()) {
      NfaThread thread = std::move(open.back());
      open.pop_back();
      budget_.spend(1 + thread.guards.size());
      if (thread.step == kMatched && thread.guards.empty()) return {thread};
      if (!seen.insert(thread).second) continue;
      const auto& [test, next] = steps_[thread.step];
      if (test && test->kind == Kind::characters) {
        waiting.push_back(std::move(thread));
      } else if (!test ||
                 (test->kind == Kind::start ? at_start : add_guard(thread.guards, guard(*test, at_start)))) {
        for (const int step : next) open.push_back({step, thread.guards});
      }
    }
    std::sort(waiting.begin(), waiting.end());
    return waiting;
  }

  Threads advance(const Threads& threads, char32_t code) {
    Threads moved;
    for (const NfaThread& thread : threads) {
      budget_.spend(1 + thread.guards.size());
      if (!holds(steps_[thread.step].test->characters, code)) continue;
      NfaThread next{steps_[thread.step].next[0], {}};
      const auto passes = [&](int state) { return add_guard(next.guards, guards_[state].next(code)); };
      if (std::ranges::all_of(thread.guards, passes)) moved.push_back(std::move(next));
    }
    return closure(std::move(moved), false);
  }

  template <typename Edge>
  bool describe(const Threads& threads, Edge edge) {
    CharPartition partition;
    bool accepting = false;
    for (const NfaThread& thread : threads) {
      budget_.spend(steps_[thread.step].test->characters.size());
      partition.cut_at(steps_[thread.step].test->characters);
      bool ends_here = thread.step == kMatched;
      for (const int state : thread.guards) {
        budget_.spend(guards_[state].edges.size());
        partition.cut_at(guards_[state].edges);
        ends_here = ends_here && guards_[state].accepting;
      }
      accepting = accepting || ends_here;
    }
    for (const auto [first, last] : partition.list()) {
      if (const Threads next = advance(threads, first); !next.empty()) edge(first, last, next);
    }
    return accepting;
  }

  StepBudget& budget_;
  const Regex any_{Kind::characters, {}, {{0, kLastCode}}};
  std::vector<NfaState> steps_;
  std::size_t built_ = 0;
  std::vector<Automaton::State> guards_;
  std::map<std::pair<const Regex*, bool>, int> guard_starts_;
};

}  // namespace

Automaton regex_automaton(std::string_view pattern, Reading reading, StepBudget& budget,
                          std::optional<int> longest) {
  // The search is a prefix that skips any text.
  const std::string limit = longest ? fmt::format(R"((?=[\s\S]{{0,{}}}$))", *longest) : "";
  Regex search;
  search.parts.push_back(parse_regex(limit + R"([\s\S]*)", Reading::narrow, budget));
  search.parts.push_back(parse_regex(pattern, reading, budget));
  return DfaBuilder(budget).run(search, true);
}

}  // namespace fovea::schema
