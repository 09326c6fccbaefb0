#pragma once

#include <map>
#include <optional>
#include <string>
#include <tuple>

#include "base/json.h"
#include "constraints/grammar/builder.h"
#include "constraints/schema/strings.h"

namespace fovea::schema {

using grammar::Node;

/// How JSON is spelled: white space, punctuation, escapes. The subclasses in call_notations.h spell the same
/// values as some models do in tool calls.
class JsonSyntax {
 public:
  JsonSyntax(grammar::GrammarBuilder& builder, StepBudget& budget);
  JsonSyntax(const JsonSyntax&) = delete;
  virtual ~JsonSyntax() = default;

  /// The syntax of the values in this one's arrays and objects.
  virtual JsonSyntax& inner() { return *this; }
  /// Whether an object whose keys are all required must have them in the schema's order.
  virtual bool keeps_key_order() const { return true; }

  Node comma() const { return comma_; }
  Node nothing() const { return nothing_; }

  /// Brackets around `content`, or with `may_be_empty` around nothing.
  Node array(Node content, bool may_be_empty) { return bracketed("[", content, may_be_empty, "]"); }
  virtual Node object(Node content, bool may_be_empty) { return bracketed("{", content, may_be_empty, "}"); }
  Node member(Node key, Node value) { return builder_.sequence({key, colon_, value}); }

  virtual Node key(std::string_view name) { return string_constant(name); }
  /// As `string`.
  virtual std::optional<Node> keys(const StringSet& set) { return string(set); }

  /// One or more of `item`, to end a list that has `written` entries. Only the first counts towards the
  /// least.
  Node rest_of_list(Node item, int written, CountRange count);
  /// A list that is not empty, in any order: each of `required` once, each of `optional` at most once, and
  /// any number of `other`.
  Node any_order(std::vector<Node> required, std::vector<Node> optional, std::optional<Node> other,
                 CountRange count);

  Node constant(const JsonValue& value);
  /// null, true, false or one number, given as JSON spells it.
  virtual Node word(std::string_view json) { return builder_.literal(json); }

  /// These two remember automata by their address, and give nothing if there is no such text.
  std::optional<Node> number(const Automaton& spellings);
  /// Throws Unenforceable if counting up to the shortest string takes too many states.
  std::optional<Node> string(const StringSet& set);

 protected:
  virtual Node string_constant(std::string_view text) { return builder_.literal(json_string(text)); }
  virtual std::optional<Node> spell_strings(const StringSet& set);
  virtual Node character(const CharSet& set);
  /// Each text of `set`, and then `end`.
  std::optional<Node> walk(const StringSet& set, Node end);

  grammar::GrammarBuilder& builder_;
  StepBudget& budget_;
  Node space_;
  Node comma_;
  Node colon_;
  Node value_end_;  ///< follows each number, array and object; JSON has none

 private:
  struct Move {
    Node character;
    int target;
  };

  Node bracketed(std::string_view open, Node content, bool may_be_empty, std::string_view close);
  Node unicode_escapes(const CharSet& set);
  std::vector<Move> moves(const Automaton::State& state);
  /// For each state of `automaton`, a node for GrammarBuilder::limit.
  std::vector<Node> state_nodes(const Automaton& automaton, const std::vector<std::vector<Move>>& all_moves,
                                const std::vector<int>& distances, Node end);

  Node nothing_;
  std::map<std::u32string, Node> characters_;
  std::map<const Automaton*, std::optional<Node>> numbers_;
  std::map<std::tuple<const Automaton*, int, std::optional<int>>, std::optional<Node>> strings_;
};

}  // namespace fovea::schema
