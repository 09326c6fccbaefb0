#include "constraints/grammar/builder.h"

#include <algorithm>

#include "base/error.h"
#include "constraints/grammar/draft.h"

namespace fovea::grammar {
namespace {

constexpr std::size_t kMostParts = std::size_t{1} << 21;

RuleId id_of(Node node) {
  return static_cast<RuleId>(node);
}

void require_room(const Rules& rules, std::size_t more) {
  if (rules.list.size() + rules.alternatives.size() + more > kMostParts)
    fail("the grammar is too large: it has over {} parts", kMostParts);
}

}  // namespace

RuleId GrammarBuilder::RuleDraft::add(const Rule& rule) {
  require_room(rules, 1);
  rules.list.push_back(rule);
  return static_cast<RuleId>(rules.list.size() - 1);
}

RuleId GrammarBuilder::RuleDraft::byte(const ByteSet& set, bool takes_control) {
  if (set.none()) return kNothing;
  RuleId& id = bytes[takes_control][set];
  if (id == kEmpty) {
    id = add({Rule::Kind::byte, takes_control, false, static_cast<int>(rules.byte_sets.size())});
    rules.byte_sets.push_back(set);
  }
  return id;
}

RuleId GrammarBuilder::RuleDraft::pair(RuleId first, RuleId second) {
  if (first == kEmpty) return second;
  if (second == kEmpty) return first;
  return add({.kind = Rule::Kind::pair, .first = first, .second = second});
}

Rule GrammarBuilder::RuleDraft::listed(const std::vector<RuleId>& alternatives) {
  require_room(rules, alternatives.size());
  const auto first = static_cast<int>(rules.alternatives.size());
  rules.alternatives.insert(rules.alternatives.end(), alternatives.begin(), alternatives.end());
  return {.kind = Rule::Kind::choice, .first = first, .second = static_cast<int>(rules.alternatives.size())};
}

/// Many alternatives that begin alike, as an enum's do, become a tree, so that matching need not try each.
RuleId GrammarBuilder::RuleDraft::choice(std::vector<RuleId> alternatives) {
  constexpr std::size_t kFewAlternatives = 16;
  std::vector<std::pair<RuleId, std::vector<RuleId>>> waiting;
  const auto promise = [&](std::vector<RuleId> list) {
    if (list.size() <= 1) return list.empty() ? kNothing : list.front();
    if (list.size() <= kFewAlternatives) return add(listed(list));
    return waiting.emplace_back(add({}), std::move(list)).first;
  };
  const RuleId whole = promise(std::move(alternatives));
  while (!waiting.empty()) {
    const auto [id, list] = std::move(waiting.back());
    waiting.pop_back();
    std::map<RuleId, std::vector<RuleId>> pairs_by_head;
    std::vector<RuleId> branches;
    for (const RuleId alternative : list) {
      const Rule& rule = rules.list[alternative];
      const bool is_led_by_byte =
          rule.kind == Rule::Kind::pair && rules.list[rule.first].kind == Rule::Kind::byte;
      (is_led_by_byte ? pairs_by_head[rule.first] : branches).push_back(alternative);
    }
    for (auto& [head, group] : pairs_by_head) {
      if (group.size() <= kFewAlternatives) {
        branches.insert(branches.end(), group.begin(), group.end());
        continue;
      }
      for (RuleId& member : group) member = rules.list[member].second;
      branches.push_back(pair(head, promise(std::move(group))));
    }
    rules.list[id] = listed(branches);
  }
  return whole;
}

GrammarBuilder::GrammarBuilder() : draft_(std::make_unique<RuleDraft>()) {}

GrammarBuilder::~GrammarBuilder() = default;

Node GrammarBuilder::literal(std::string_view utf8) {
  RuleId rest = RuleDraft::kEmpty;
  for (std::size_t i = utf8.size(); i-- > 0;) {
    const auto value = static_cast<unsigned char>(utf8[i]);
    RuleId& byte = draft_->literal_bytes[value];
    if (byte == RuleDraft::kEmpty) byte = draft_->byte(ByteSet().set(value), true);
    rest = draft_->pair(byte, rest);
  }
  return Node{rest};
}

Node GrammarBuilder::sequence(std::vector<Node> parts) {
  RuleId rest = RuleDraft::kEmpty;
  for (std::size_t i = parts.size(); i-- > 0;) rest = draft_->pair(id_of(parts[i]), rest);
  return Node{rest};
}

Node GrammarBuilder::choice(std::vector<Node> alternatives) {
  std::vector<RuleId> ids(alternatives.size());
  std::ranges::transform(alternatives, ids.begin(), id_of);
  return Node{draft_->choice(std::move(ids))};
}

Node GrammarBuilder::repeat(Node item, int least, std::optional<int> most) {
  if (least < 0) fail("a grammar cannot repeat something {} times", least);
  if (most.value_or(least) < least) return Node{RuleDraft::kNothing};
  if (most == 0) return Node{RuleDraft::kEmpty};
  if (least == 1 && most == 1) return item;
  return Node{draft_->add(
      {.kind = Rule::Kind::repeat, .first = id_of(item), .least = least, .most = most.value_or(kUnbounded)})};
}

Node GrammarBuilder::unordered(const UnorderedList& list) {
  const int required = static_cast<int>(list.required.size());
  const int least = std::max({list.least, required, 1});
  if (list.most.value_or(least) < least) return Node{RuleDraft::kNothing};
  std::vector<RuleId> parts{id_of(list.separator)};
  for (const Node item : list.required) parts.push_back(id_of(item));
  for (const Node item : list.optional) parts.push_back(id_of(item));
  if (list.repeated) parts.push_back(id_of(*list.repeated));
  Rule rule = draft_->listed(parts);
  rule.kind = Rule::Kind::list;
  rule.least = least;
  rule.most = list.most.value_or(kUnbounded);
  rule.required = required;
  rule.repeats_last = list.repeated.has_value();
  return Node{draft_->add(rule)};
}

Node GrammarBuilder::limit(Node start, int most) {
  return Node{draft_->add({.kind = Rule::Kind::limit, .first = id_of(start), .most = most})};
}

Node GrammarBuilder::step(Node item, Node next, int fewest) {
  return Node{
      draft_->add({.kind = Rule::Kind::step, .first = id_of(item), .second = id_of(next), .least = fewest})};
}

Node GrammarBuilder::declare() {
  return Node{draft_->add({.kind = Rule::Kind::alias, .first = -1})};
}

void GrammarBuilder::define(Node declared, Node definition) {
  Rule& rule = draft_->rules.list.at(id_of(declared));
  if (rule.kind != Rule::Kind::alias || rule.first >= 0) fail("a part of the grammar was defined twice");
  rule.first = id_of(definition);
}

Node GrammarBuilder::embed(const Grammar& grammar) {
  const Rules& other = grammar.rules();
  Rules& rules = draft_->rules;
  require_room(rules, other.list.size() + other.alternatives.size());
  const auto first_id = static_cast<RuleId>(rules.list.size());
  const auto first_alternative = static_cast<int>(rules.alternatives.size());
  for (const RuleId alternative : other.alternatives) rules.alternatives.push_back(first_id + alternative);
  for (Rule rule : other.list) {
    if (rule.kind == Rule::Kind::byte) {
      rules.byte_sets.push_back(other.byte_sets[rule.first]);
      rule.first = static_cast<int>(rules.byte_sets.size() - 1);
    } else {
      const int offset = rule.has_alternatives() ? first_alternative : first_id;
      rule.first += offset;
      rule.second += offset;
    }
    rules.list.push_back(rule);
  }
  return Node{first_id + other.root};
}

Grammar GrammarBuilder::finish(Node root) {
  draft_->rules.root = id_of(root);
  return Grammar(std::make_shared<const Rules>(compile(draft_->rules)));
}

}  // namespace fovea::grammar
