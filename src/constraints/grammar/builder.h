#pragma once

// Grammars for constrained decoding. GBNF (gbnf.cpp) and JSON Schema (../schema) are compiled to byte-level
// rules through GrammarBuilder. A Matcher follows the generated text through those rules, and TokenTrie finds
// the tokens that may come next, from which the sampler masks the logits.

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "fovea/types/grammar.h"

namespace fovea::grammar {

/// A grammar expression, valid within one GrammarBuilder. It may be used any number of times.
enum class Node : std::int32_t {};

/// Unicode scalar values, both ends included.
struct CharRange {
  char32_t first = 0;
  char32_t last = 0;
};

/// One or more items in any order, with a separator between them. None of these may match the empty text.
struct UnorderedList {
  Node separator;
  std::vector<Node> required;  ///< each comes once
  std::vector<Node> optional;  ///< each comes at most once
  std::optional<Node>
      repeated;  ///< comes any number of times, of which only the first counts towards `least`
  int least = 1;
  std::optional<int> most;
};

/// Puts a grammar together. Any call fails once the grammar has grown too large.
class GrammarBuilder {
 public:
  GrammarBuilder();
  ~GrammarBuilder();

  /// Only here and in text_without may a control token stand for its spelling.
  Node literal(std::string_view utf8);
  Node one_of(std::vector<CharRange> ranges);

  /// An empty sequence is the empty text, and an empty choice matches nothing.
  Node sequence(std::vector<Node> parts);
  Node choice(std::vector<Node> alternatives);
  /// Its size does not grow with the counts.
  Node repeat(Node item, int least, std::optional<int> most);
  Node optional(Node item) { return repeat(item, 0, 1); }
  /// Its size grows only with the number of items.
  Node unordered(const UnorderedList& list);

  /// These two bound the length of an automaton's texts, at a size that does not grow with the bound. `start`
  /// and `next` are its states: choices of steps and of what ends a text. `item` must not match the empty
  /// text. To rule out dead ends, `fewest` is the exact number of steps, with this one, on the shortest way
  /// to an end, and `most` must allow `start` its shortest way.
  Node limit(Node start, int most);
  Node step(Node item, Node next, int fewest);

  /// Any bytes that do not hold `marker`. With an empty marker, any at all.
  Node text_without(std::string_view marker);

  /// For recursion: a node to use now and define later. Recursion on the right costs no depth.
  Node declare();
  void define(Node declared, Node definition);

  Node embed(const Grammar& grammar);

  /// Drops whatever cannot be completed, so that an answer never meets a dead end.
  /// Fails on left recursion, and if `root` matches nothing.
  Grammar finish(Node root);

 private:
  struct RuleDraft;
  std::unique_ptr<RuleDraft> draft_;
};

}  // namespace fovea::grammar
