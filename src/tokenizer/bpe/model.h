#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tokenizer/bpe/vocabulary.h"

namespace fovea::bpe {

struct BpeOptions {
  std::optional<std::string> unknown_token;  ///< without one, a character that has no token is dropped
  bool fuse_unknown = false;                 ///< a run of unknown characters gives one token
  bool byte_fallback = false;                ///< an unknown character is spelt with <0xNN> tokens
  bool ignore_merges = false;                ///< a word that is in the vocabulary is taken whole

  /// In place of a merge list, by id: any neighbours that spell a token merge, the lowest rank first.
  std::vector<std::uint32_t> token_ranks;
  /// By id, or empty: the tokens that are never put together from smaller ones.
  std::vector<bool> reserved;
};

/// Appends the two texts of a merge that is written as "LEFT RIGHT".
void add_merge(std::string_view merge, StringList& merges);

/// Splits one word into tokens by applying merges in order of rank.
class BpeModel {
 public:
  static constexpr TokenId kNoToken = -1;

  struct Merge {
    TokenId left = kNoToken;
    TokenId right = kNoToken;
    TokenId result = kNoToken;
    std::uint32_t rank = 0;
  };

  /// `merges` holds the left and the right text of each merge in turn, best merge first.
  BpeModel(Vocabulary vocabulary, const StringList& merges, BpeOptions options);

  const Vocabulary& vocabulary() const { return vocabulary_; }
  const BpeOptions& options() const { return options_; }

  /// The best first. With `token_ranks`, every way to spell each token.
  std::vector<Merge> merges() const;

  /// Appends the tokens of `word`, which is valid UTF-8.
  void encode(std::string_view word, std::vector<TokenId>& tokens) const;

 private:
  std::optional<TokenId> find_unreserved(std::string_view text) const;
  bool is_reserved(TokenId id) const { return !options_.reserved.empty() && options_.reserved[id]; }
  std::size_t slot_for(TokenId left, TokenId right) const;
  Merge find_merge(TokenId left, TokenId right) const;
  TokenId unknown_id() const;
  bool spell_in_bytes(std::string_view character, std::vector<TokenId>& symbols) const;
  std::vector<TokenId> initial_symbols(std::string_view word) const;
  void apply_merges(std::vector<TokenId>& symbols) const;

  Vocabulary vocabulary_;
  BpeOptions options_;
  std::vector<Merge> merges_;  ///< an open-addressed table keyed by (left, right)
  std::array<TokenId, 256> byte_tokens_;
};

}  // namespace fovea::bpe
