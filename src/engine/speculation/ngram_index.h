#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "fovea/types/token.h"

namespace fovea {

/// An n-gram index of tokens that an answer may repeat. Adding and looking up take constant time.
class NgramIndex {
 public:
  /// Stands where the text has something that must never be guessed.
  static constexpr TokenId kGap = -1;
  static constexpr int kLongestMatch = 4;

  struct NgramMatch {
    TokenId next = kGap;
    int place = 0;   ///< of `next`
    int length = 0;  ///< how many tokens before it are the last of those looked up
  };

  explicit NgramIndex(std::vector<TokenId> tokens = {});

  void add(TokenId token);

  /// What follows the longest match of the end of `recent`. Of equal matches, the first from `cursor` on wins
  /// if it is near, and otherwise the last. With no match at all, it is what stands at `cursor`.
  std::optional<NgramMatch> find(std::span<const TokenId> recent, int cursor) const;

 private:
  void rebuild();
  void index(int place);
  std::size_t slot_of(std::span<const TokenId> run) const;
  NgramMatch match_at(int place, std::span<const TokenId> recent) const;

  std::vector<TokenId> tokens_;
  /// By the hash of a run of tokens, the last place that follows it. A collision only costs a guess.
  std::vector<int> places_;
};

}  // namespace fovea
