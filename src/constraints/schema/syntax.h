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

/// How JSON is spelled: white space, punctuation, escapes.
class JsonSyntax {
 public:
  JsonSyntax(grammar::GrammarBuilder& builder, StepBudget& budget);

  Node comma() const { return comma_; }
  Node colon() const { return colon_; }
  Node nothing() const { return nothing_; }

  /// Brackets around `content`, or with `may_be_empty` around nothing.
  Node array(Node content, bool may_be_empty) { return bracketed("[", content, may_be_empty, "]"); }
  Node object(Node content, bool may_be_empty) { return bracketed("{", content, may_be_empty, "}"); }

  /// One or more of `item`, to end a list that has `written` entries. Only the first counts towards the
  /// least.
  Node rest_of_list(Node item, int written, CountRange count);
  /// A list that is not empty, in any order: each of `required` once, each of `optional` at most once, and
  /// any number of `other`.
  Node any_order(std::vector<Node> required, std::vector<Node> optional, std::optional<Node> other,
                 CountRange count);

  Node constant(const JsonValue& value);

  /// These two remember automata by their address, and give nothing if there is no such text.
  std::optional<Node> number(const Automaton& spellings);
  /// Throws Unenforceable if counting up to the shortest string takes too many states.
  std::optional<Node> string(const StringSet& set);

 private:
  struct Move {
    Node character;
    int target;
  };

  Node bracketed(std::string_view open, Node content, bool may_be_empty, std::string_view close);
  Node character(const CharSet& set);
  Node unicode_escapes(const CharSet& set);
  std::vector<Move> moves(const Automaton::State& state);
  /// For each state of `automaton`, a node for GrammarBuilder::limit.
  std::vector<Node> state_nodes(const Automaton& automaton, const std::vector<std::vector<Move>>& all_moves,
                                const std::vector<int>& distances, Node end);
  /// Each text of `set`, and then `end`.
  std::optional<Node> walk(const StringSet& set, Node end);

  grammar::GrammarBuilder& builder_;
  StepBudget& budget_;
  Node nothing_;
  Node space_;
  Node comma_;
  Node colon_;
  Node quote_;
  std::map<std::u32string, Node> characters_;
  std::map<const Automaton*, std::optional<Node>> numbers_;
  std::map<std::tuple<const Automaton*, int, std::optional<int>>, std::optional<Node>> strings_;
};

}  // namespace fovea::schema
