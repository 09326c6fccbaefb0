#include <algorithm>
#include <set>

#include "constraints/schema/compiler.h"

namespace fovea::schema {
namespace {

/// Builds the grammar of an object: the keys that a schema names, and any others that it allows.
class ObjectWriter {
 public:
  ObjectWriter(const MergedSchema& shape, Compiler& compiler, JsonSyntax& syntax)
      : shape_(shape),
        compiler_(compiler),
        syntax_(syntax),
        builder_(compiler.builder),
        source_(compiler.source) {}

  std::optional<Form> write() {
    required_.insert(shape_.required.begin(), shape_.required.end());
    required_.insert(shape_.tags.begin(), shape_.tags.end());
    CountRange count = shape_.members;
    if (count.is_empty() || (count.most && std::ssize(required_) > *count.most)) return std::nullopt;
    name_keys();

    Form form;
    std::vector<Node> required;
    std::vector<Node> optional;
    for (const std::string_view key : keys_) {
      const bool is_required = required_.contains(key);
      if (!compiler_.constants.fits_key(key, shape_)) {
        if (is_required) return std::nullopt;
        continue;
      }
      const CompiledValue value = compiler_.value(shape_.member(key, source_), syntax_.inner());
      if (is_required) form.needs.push_back(value.goal);
      source_.budget().spend(key.size());
      (is_required ? required : optional).push_back(syntax_.member(syntax_.key(key), value.node));
    }
    const std::optional<Node> other = other_members();
    if (count.least > std::ssize(required) + std::ssize(optional) + (other ? 1 : 0)) {
      if (!other) return std::nullopt;
      source_.refuse(shape_.keyword("minProperties"), "keys that the schema does not name could repeat");
      count.least = 0;
    }
    if (count.least <= std::ssize(required_)) count.least = 0;
    // In a fixed order, a model that starts with a later key would lose the optional ones before it.
    const bool is_ordered = optional.empty() && (syntax_.keeps_key_order() || required.empty());
    const Node content =
        is_ordered ? in_order(required, other, count) : syntax_.any_order(required, optional, other, count);
    form.node = syntax_.object(content, required_.empty() && count.least == 0);
    return form;
  }

 private:
  void name_keys() {
    std::set<std::string_view> seen;
    const auto name = [&](std::string_view key) {
      source_.budget().spend(1);
      if (seen.insert(key).second) keys_.push_back(key);
    };
    bool lists_keys = false;
    bool invites_others = false;
    for (const MemberRules& rules : shape_.member_rules) {
      for (const JsonValue* property : rules.properties ? rules.properties->items : Schemas{})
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
    for (const MergedSchema* names : compiler_.branches.of(shape_.names)) {
      for (const JsonValue* constant : names->constants.value_or(Schemas{})) {
        if (constant->is(JsonValue::Kind::string)) name(constant->text);
      }
    }
  }

  /// The schemas for a key that matches `pattern` alone, or with null no pattern.
  Schemas other_value(const JsonValue* pattern) const {
    Schemas schemas;
    for (const MemberRules& rules : shape_.member_rules) {
      const JsonValue* own = pattern && rules.patterns ? rules.patterns->find(pattern->name) : nullptr;
      if (own || rules.others) schemas.push_back(own ? own : rules.others);
    }
    return schemas;
  }

  const Automaton* other_keys(const Automaton* keys, const JsonValue* pattern) {
    StepBudget& budget = source_.budget();
    if (keys_.empty() && patterns_.empty()) return keys;
    constexpr std::size_t kStepsPerByte = 32;  // each may become a state of three automata
    for (const std::string_view key : keys_) budget.spend(kStepsPerByte * key.size());
    Automaton left = difference(*keys, Automaton::one_of(keys_), budget);
    for (const JsonValue* each : patterns_) {
      const bool is_wanted = pattern && each->name == pattern->name;
      const Automaton* matches =
          source_.pattern(each->name, *each->parent, is_wanted ? Reading::narrow : Reading::wide);
      if (matches)
        left = is_wanted ? intersection(left, *matches, budget) : difference(left, *matches, budget);
    }
    return &compiler_.key_automata.emplace_back(std::move(left));
  }

  std::optional<Node> other_members() {
    std::vector<const JsonValue*> kinds = patterns_;
    if (is_open_) kinds.push_back(nullptr);
    std::vector<Node> nodes;
    for (const JsonValue* pattern : kinds) {
      const Schemas value = other_value(pattern);
      if (compiler_.branches.of(value).empty()) continue;
      for (const MergedSchema* names : compiler_.branches.of(shape_.names)) {
        if (names->constants || !(names->types & kString)) continue;
        StringSet keys = compiler_.strings.of(*names);
        try {
          keys = {other_keys(keys.content, pattern), keys.length};
        } catch (const Unenforceable& error) {
          source_.refuse(shape_.keyword(patterns_.empty() ? "propertyNames" : "patternProperties"),
                         error.what());
        }
        const auto spell = [&](const StringSet& set) { return syntax_.keys(set); };
        if (const auto key = compiler_.string(*names, keys, spell))
          nodes.push_back(syntax_.member(*key, compiler_.value(value, syntax_.inner()).node));
      }
    }
    return nodes.empty() ? std::nullopt : std::optional(builder_.choice(std::move(nodes)));
  }

  /// One or more members: all of `required`, and then any others.
  Node in_order(const std::vector<Node>& required, std::optional<Node> other, CountRange count) {
    const int written = static_cast<int>(required.size());
    const Node others = other ? syntax_.rest_of_list(*other, written, count) : syntax_.nothing();
    if (required.empty()) return others;
    std::vector<Node> parts;
    for (const Node each : required) parts.insert(parts.end(), {each, syntax_.comma()});
    const Node more = builder_.sequence({syntax_.comma(), others});
    parts.back() = written >= count.least ? builder_.optional(more) : more;
    return builder_.sequence(std::move(parts));
  }

  const MergedSchema& shape_;
  Compiler& compiler_;
  JsonSyntax& syntax_;
  grammar::GrammarBuilder& builder_;
  SchemaContext& source_;
  std::set<std::string_view> required_;
  std::vector<std::string_view> keys_;
  std::vector<const JsonValue*> patterns_;
  bool is_open_ = false;
};

}  // namespace

std::optional<Form> object_form(const MergedSchema& shape, Compiler& compiler, JsonSyntax& syntax) {
  return ObjectWriter(shape, compiler, syntax).write();
}

}  // namespace fovea::schema
