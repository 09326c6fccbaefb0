#include <algorithm>
#include <atomic>
#include <numeric>
#include <unordered_map>

#include "base/error.h"
#include "constraints/grammar/rules.h"

namespace fovea::grammar {
namespace {

using Kind = Rule::Kind;

/// For each rule, those that it is a part of.
class ParentRules {
 public:
  explicit ParentRules(const Rules& rules) : starts_(rules.list.size() + 1) {
    for (const Rule& rule : rules.list) rules.for_each_part(rule, [&](RuleId part) { ++starts_[part]; });
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    users_.resize(starts_.back());
    for (RuleId id = 0; id < std::ssize(rules.list); ++id)
      rules.for_each_part(rules.list[id], [&](RuleId part) { users_[--starts_[part]] = id; });
  }

  std::span<const RuleId> of(RuleId id) const {
    return std::span(users_).subspan(starts_[id], starts_[id + 1] - starts_[id]);
  }

 private:
  std::vector<int> starts_;
  std::vector<RuleId> users_;
};

/// How many of a list's parts are known to match some text.
class ListTally {
 public:
  /// Counts one more part, and returns whether the list can now be written.
  bool add_part(const Rules& rules, const Rule& list, const std::vector<bool>& matches) {
    const std::span<const RuleId> parts = rules.alternatives_of(list);
    while (leading_ <= list.required && matches[parts[leading_]]) ++leading_;
    return ++all_ > list.least && leading_ > list.required;  // both counts include the separator
  }

 private:
  int all_ = 0;
  int leading_ = 0;
};

/// Which rules match some text, or without `may_use_bytes` the empty one.
std::vector<bool> matching_rules(const Rules& rules, const ParentRules& users, bool may_use_bytes) {
  std::vector<bool> matches(rules.list.size());
  std::vector<RuleId> ready;
  const auto note = [&](RuleId id) {
    if (!matches[id]) ready.push_back(id);
    matches[id] = true;
  };
  for (RuleId id = 0; id < std::ssize(rules.list); ++id) {
    const Rule& rule = rules.list[id];
    if (rule.kind == Kind::empty || (rule.kind == Kind::repeat && rule.least == 0) ||
        (rule.kind == Kind::byte && may_use_bytes)) {
      note(id);
    }
  }
  std::unordered_map<RuleId, ListTally> tallies;
  while (!ready.empty()) {
    const RuleId part = ready.back();
    ready.pop_back();
    for (const RuleId id : users.of(part)) {
      const Rule& user = rules.list[id];
      if (user.kind == Kind::list && !tallies[id].add_part(rules, user, matches)) continue;
      if (!user.has_second() || (matches[user.first] && matches[user.second])) note(id);
    }
  }
  return matches;
}

/// Removes every reference to a rule that matches no text.
void drop_dead_ends(Rules& rules) {
  const ParentRules users(rules);
  const std::vector<bool> is_live = matching_rules(rules, users, true);
  const std::vector<bool> is_nullable = matching_rules(rules, users, false);
  if (!is_live[rules.root]) fail("the grammar matches no text");
  for (RuleId id = 0; id < std::ssize(rules.list); ++id) {
    Rule& rule = rules.list[id];
    if (rule.kind == Kind::repeat && is_nullable[rule.first]) rule.least = 0;
    if (rule.kind == Kind::repeat && !is_live[rule.first]) rule = {};
    if (rule.has_alternatives()) {
      const auto all = rules.alternatives.begin();
      if (rule.repeats_last && !is_live[all[rule.second - 1]]) rule.repeats_last = false;
      const auto is_dead = [&](RuleId alternative) { return !is_live[alternative]; };
      rule.second = static_cast<int>(std::remove_if(all + rule.first, all + rule.second, is_dead) - all);
    }
    rule.is_nullable = is_nullable[id];
  }
}

std::vector<RuleId> reachable_rules(const Rules& rules) {
  std::vector<RuleId> found{rules.root};
  std::vector<bool> is_found(rules.list.size());
  is_found[rules.root] = true;
  for (std::size_t next = 0; next < found.size(); ++next) {
    const Rule& rule = rules.list[found[next]];
    if (rule.kind == Kind::alias && rule.first < 0) fail("a part of the grammar was never defined");
    rules.for_each_part(rule, [&](RuleId part) {
      if (!is_found[part]) found.push_back(part);
      is_found[part] = true;
    });
  }
  return found;
}

/// The reachable rules, each after all that it may begin with.
std::vector<RuleId> beginnings_first(const Rules& rules) {
  enum class Mark : std::uint8_t { unseen, open, done };
  std::vector<Mark> marks(rules.list.size());
  std::vector<RuleId> order;
  std::vector<RuleId> path;
  std::vector<RuleId> waiting = reachable_rules(rules);
  const auto visit = [&](RuleId part) {
    if (marks[part] == Mark::unseen) waiting.push_back(part);
    if (marks[part] != Mark::open) return;
    // Only an alias can close a cycle, so there is one on it.
    while (rules.list[path.back()].kind != Kind::alias) path.pop_back();
    throw LeftRecursion(path.back());
  };
  while (!waiting.empty()) {
    const RuleId id = waiting.back();
    const Rule& rule = rules.list[id];
    if (marks[id] == Mark::unseen) {
      marks[id] = Mark::open;
      path.push_back(id);
      if (rule.has_second() && !rules.list[rule.first].is_nullable) {
        visit(rule.first);
      } else {
        rules.for_each_part(rule, visit);
      }
      continue;
    }
    waiting.pop_back();
    if (marks[id] == Mark::done) continue;
    marks[id] = Mark::done;
    path.pop_back();
    order.push_back(id);
  }
  return order;
}

}  // namespace

Rules compile(Rules draft) {
  reachable_rules(draft);  // fails on an undefined alias, which would otherwise be dropped as a dead end
  drop_dead_ends(draft);
  const std::vector<RuleId> order = beginnings_first(draft);
  std::vector<RuleId> new_ids(draft.list.size());
  for (RuleId id = 0; id < std::ssize(order); ++id) new_ids[order[id]] = id;

  static std::atomic<std::uint64_t> compiled = 0;
  Rules result{.byte_sets = std::move(draft.byte_sets), .root = new_ids[draft.root], .serial = ++compiled};
  result.list.reserve(order.size());
  for (const RuleId id : order) {
    Rule rule = draft.list[id];
    if (rule.has_alternatives()) {
      const std::span<const RuleId> alternatives = draft.alternatives_of(rule);
      rule.first = static_cast<int>(result.alternatives.size());
      for (const RuleId alternative : alternatives) result.alternatives.push_back(new_ids[alternative]);
      rule.second = static_cast<int>(result.alternatives.size());
    } else if (rule.kind != Kind::empty && rule.kind != Kind::byte) {
      rule.first = new_ids[rule.first];
      if (rule.has_second()) rule.second = new_ids[rule.second];
    }
    result.list.push_back(rule);
  }
  return result;
}

}  // namespace fovea::grammar
