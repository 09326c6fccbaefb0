#include <algorithm>
#include <set>

#include "text/schema/compiler.h"

namespace fovea::schema {
namespace {

constexpr std::size_t kMostUnorderedKeys = 8;
constexpr int kMostUnorderedObjects = 256;  ///< together, a third of what a grammar may hold

/// Writes the keys that a schema names, and then any others.
class ObjectWriter {
 public:
  ObjectWriter(const Shape& shape, Compiler& compiler)
      : shape_(shape), compiler_(compiler), builder_(compiler.builder), source_(compiler.source) {}

  std::optional<Form> write() {
    required_.insert(shape_.required.begin(), shape_.required.end());
    required_.insert(shape_.tags.begin(), shape_.tags.end());
    Count count = shape_.members;
    if (count.is_empty() || (count.most && std::ssize(required_) > *count.most)) return std::nullopt;
    name_keys();

    Form form;
    std::vector<Member> members;
    for (const std::string_view key : keys_) {
      const bool is_required = required_.contains(key);
      if (!compiler_.constants.fits_key(key, shape_)) {
        if (is_required) return std::nullopt;
        continue;
      }
      const Value value = compiler_.value(shape_.member(key, source_));
      if (is_required) form.needs.push_back(value.goal);
      source_.budget().spend(key.size());
      members.push_back({member(builder_.literal(json_string(key)), value), is_required});
    }
    const std::optional<Node> other = other_members();
    if (count.least > std::ssize(members) + (other ? 1 : 0)) {
      if (!other) return std::nullopt;
      source_.refuse(shape_.keyword("minProperties"), "keys that the schema does not name could repeat");
      count.least = 0;
    }
    if (count.least <= std::ssize(required_)) count.least = 0;
    if (!other && count.most >= std::ssize(members)) count.most.reset();
    const Node content =
        frees_order(members) ? in_any_order(members, other, count) : in_order(members, other, count);
    form.node = compiler_.syntax.object(content, required_.empty() && count.least == 0);
    return form;
  }

 private:
  struct Member {
    Node node;
    bool is_required;
  };

  Node member(Node key, Value value) {
    return builder_.sequence({key, compiler_.syntax.colon(), value.node});
  }

  void name_keys() {
    std::set<std::string_view> seen;
    const auto name = [&](std::string_view key) {
      source_.budget().spend(1);
      if (seen.insert(key).second) keys_.push_back(key);
    };
    bool lists_keys = false;
    bool invites_others = false;
    for (const MemberRules& rules : shape_.member_rules) {
      for (const Json* property : rules.properties ? rules.properties->items : Schemas{})
        name(property->name);
      if (rules.patterns)
        patterns_.insert(patterns_.end(), rules.patterns->items.begin(), rules.patterns->items.end());
      lists_keys = lists_keys || rules.properties || rules.patterns;
      invites_others = invites_others || rules.others;
    }
    for (const std::string_view key : shape_.required) name(key);
    for (const std::string_view key : shape_.tags) name(key);
    is_open_ =
        !lists_keys || invites_others || (patterns_.empty() && shape_.members.least > std::ssize(keys_));
    if (!is_open_ && patterns_.empty()) return;
    for (const Shape* names : compiler_.branches.of(shape_.names)) {
      for (const Json* constant : names->constants.value_or(Schemas{})) {
        if (constant->is(Json::Kind::string)) name(constant->text);
      }
    }
  }

  /// The schemas for a key that matches `pattern` alone, or with null no pattern.
  Schemas other_value(const Json* pattern) const {
    Schemas schemas;
    for (const MemberRules& rules : shape_.member_rules) {
      const Json* own = pattern && rules.patterns ? rules.patterns->find(pattern->name) : nullptr;
      if (own || rules.others) schemas.push_back(own ? own : rules.others);
    }
    return schemas;
  }

  const Automaton* other_keys(const Automaton* keys, const Json* pattern) {
    Budget& budget = source_.budget();
    if (keys_.empty() && patterns_.empty()) return keys;
    constexpr std::size_t kStepsPerByte = 32;  // each may become a state of three automata
    for (const std::string_view key : keys_) budget.spend(kStepsPerByte * key.size());
    Automaton left = difference(*keys, Automaton::one_of(keys_), budget);
    for (const Json* each : patterns_) {
      const bool is_wanted = pattern && each->name == pattern->name;
      const Automaton* matches =
          source_.pattern(each->name, *each->parent, is_wanted ? Reading::narrow : Reading::wide);
      if (matches)
        left = is_wanted ? intersection(left, *matches, budget) : difference(left, *matches, budget);
    }
    return &compiler_.key_automata.emplace_back(std::move(left));
  }

  std::optional<Node> other_members() {
    std::vector<const Json*> kinds = patterns_;
    if (is_open_) kinds.push_back(nullptr);
    std::vector<Node> nodes;
    for (const Json* pattern : kinds) {
      const Schemas value = other_value(pattern);
      if (compiler_.branches.of(value).empty()) continue;
      for (const Shape* names : compiler_.branches.of(shape_.names)) {
        if (names->constants || !(names->types & kString)) continue;
        StringSet keys = compiler_.strings.of(*names);
        try {
          keys = {other_keys(keys.content, pattern), keys.length};
        } catch (const Unenforceable& error) {
          source_.refuse(shape_.keyword(patterns_.empty() ? "propertyNames" : "patternProperties"),
                         error.what());
        }
        if (const auto key = compiler_.string(*names, keys))
          nodes.push_back(member(*key, compiler_.value(value)));
      }
    }
    return nodes.empty() ? std::nullopt : std::optional(builder_.choice(std::move(nodes)));
  }

  /// In a fixed order, a model that starts with a later key loses the optional ones before it.
  bool frees_order(const std::vector<Member>& members) {
    if (members.size() < 2 || members.size() > kMostUnorderedKeys) return false;
    if (std::ranges::all_of(members, &Member::is_required)) return false;
    return ++compiler_.unordered_objects <= kMostUnorderedObjects;
  }

  Node in_any_order(const std::vector<Member>& members, std::optional<Node> other, Count count) {
    std::vector<Node> nodes;
    std::size_t needed = 0;
    for (const Member& each : members) {
      if (each.is_required) needed |= std::size_t{1} << nodes.size();
      nodes.push_back(each.node);
    }
    return compiler_.syntax.any_order(nodes, count, needed, other);
  }

  /// One or more members. Built from the back: `next[n]` is the rest of them, once `n` have been written.
  Node in_order(const std::vector<Member>& members, std::optional<Node> other, Count count) {
    const Node comma = compiler_.syntax.comma();
    const int counted = std::min(count.most.value_or(count.least), static_cast<int>(members.size()));
    source_.budget().spend(4 * (members.size() + 1) * (counted + 1));
    const auto has_room = [&](int written) { return !count.most || written < *count.most; };

    std::vector<Node> next(counted + 1, compiler_.syntax.nothing());
    for (int written = 0; other && written <= counted; ++written) {
      next[written] = compiler_.syntax.rest_of_list(*other, written, count);
    }
    bool may_end = true;
    for (auto each = members.rbegin(); each != members.rend(); ++each) {
      for (int written = 0; written <= counted; ++written) {
        std::vector<Node> ways;
        if (has_room(written)) {
          const Node more = builder_.sequence({comma, next[std::min(written + 1, counted)]});
          const bool is_enough = may_end && written + 1 >= count.least;
          ways.push_back(builder_.sequence({each->node, is_enough ? builder_.optional(more) : more}));
        }
        if (!each->is_required) ways.push_back(next[written]);
        next[written] = builder_.choice(std::move(ways));
      }
      may_end = may_end && !each->is_required;
    }
    return next[0];
  }

  const Shape& shape_;
  Compiler& compiler_;
  grammar::Builder& builder_;
  Source& source_;
  std::set<std::string_view> required_;
  std::vector<std::string_view> keys_;
  std::vector<const Json*> patterns_;
  bool is_open_ = false;
};

}  // namespace

std::optional<Form> object_form(const Shape& shape, Compiler& compiler) {
  return ObjectWriter(shape, compiler).write();
}

}  // namespace fovea::schema
