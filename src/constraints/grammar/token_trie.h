#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "constraints/grammar/matcher.h"
#include "fovea/types/token.h"

namespace fovea::grammar {

/// The vocabulary as a trie, so that one rejected byte rules out all tokens with that prefix. Immutable.
class TokenTrie {
 public:
  struct Spelling {
    std::string_view bytes;
    bool is_control = false;
  };

  /// By token id.
  explicit TokenTrie(std::span<const Spelling> spellings);

  /// Where the token leads from the matcher's state: kDead if it does not fit, or has no bytes.
  State after(Matcher& matcher, TokenId token, bool drops_leading_space) const;

  /// The tokens that fit, in no order. Gives up once over `patience` trie nodes have matched.
  std::optional<std::vector<TokenId>> few_fitting(Matcher& matcher, bool drops_leading_space,
                                                  std::size_t patience) const;

  /// The same by one sweep over the whole trie, which is quicker where much of it fits.
  std::vector<TokenId> all_fitting(Matcher& matcher, bool drops_leading_space) const;

 private:
  /// Nodes lie in breadth-first order, so the children and the tokens of one end where the next one's
  /// begin.
  struct TrieNode {
    std::uint32_t first_child = 0;
    std::uint32_t first_token = 0;
  };

  std::string_view bytes(TokenId token) const {
    return std::string_view(text_).substr(starts_[token], starts_[token + 1] - starts_[token]);
  }
  void grow(std::vector<TokenId> ordinary);
  void add_control_tokens(Matcher& matcher, bool drops_leading_space, std::vector<TokenId>& found) const;

  /// The state at a branch, from its parent's.
  State enter(Matcher& matcher, State state, std::uint32_t branch, bool drops_leading_space) const {
    const bool is_dropped = drops_leading_space && parents_[branch] == 0 && last_bytes_[branch] == ' ';
    return is_dropped ? state : matcher.after(state, last_bytes_[branch]);
  }

  std::string text_;
  std::vector<std::size_t> starts_{0};
  std::vector<bool> is_control_;
  std::vector<TokenId> control_tokens_;

  std::vector<TrieNode> branches_;
  std::vector<unsigned char> last_bytes_;  ///< by branch
  std::vector<std::uint32_t> parents_;     ///< by branch
  std::vector<TokenId> tokens_;
  std::vector<std::uint32_t> token_branches_;  ///< where each of tokens_ ends
};

}  // namespace fovea::grammar
