#pragma once

#include <bitset>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "fovea/types/token.h"
#include "tokenizer/bpe/pattern.h"
#include "tokenizer/prompt_text.h"

namespace fovea::bpe {

/// A token that is cut out of the text whole, before any merging.
struct AddedToken {
  std::string text;
  TokenId id = 0;
  bool is_control = false;    ///< never matched where it touches a literal byte
  bool normalized = false;    ///< looked for after the normalizers have run, not before
  bool single_word = false;   ///< matched only where no word character is next to it
  bool strips_left = false;   ///< swallows the white space before it
  bool strips_right = false;  ///< swallows the white space after it

  bool operator==(const AddedToken&) const = default;
};

/// An added token, or the ordinary text between two.
struct AddedTokenSpan {
  Range range;
  std::optional<TokenId> token;
};

/// Finds added tokens in a text: the leftmost first, and of those the longest.
class AddedTokenMatcher {
 public:
  void add(AddedToken token);

  /// No segment is empty.
  std::vector<AddedTokenSpan> split(const PromptText& text) const;

 private:
  const AddedToken* longest_at(const PromptText& text, std::size_t begin) const;

  // A trie over bytes, whose root is node 0.
  std::unordered_map<std::size_t, std::size_t> children_;  ///< keyed by 256 * node + byte
  std::unordered_map<std::size_t, AddedToken> token_of_node_;
  std::bitset<256> first_bytes_;
};

}  // namespace fovea::bpe
