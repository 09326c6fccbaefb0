#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "fovea/types/token.h"
#include "tokenizer/bpe/string_list.h"

namespace fovea::bpe {

/// Far above any real vocabulary, and low enough for tables indexed by id.
inline constexpr TokenId kMaxTokenId = (1 << 22) - 1;

/// Token texts and their ids, looked up either way.
class Vocabulary {
 public:
  /// `texts[i]` has the id `ids[i]`. Ids may have gaps. Of two equal texts, the later one is found.
  Vocabulary(StringList texts, std::vector<TokenId> ids);

  std::optional<TokenId> find(std::string_view text) const;

  /// Empty for an id with no token.
  std::string_view text(TokenId id) const;

  /// The number of different texts.
  TokenId size() const { return size_; }

  /// One more than the highest id.
  TokenId id_limit() const { return static_cast<TokenId>(entry_of_id_.size()); }

 private:
  static constexpr std::int32_t kNoEntry = -1;

  std::size_t slot_for(std::string_view text) const;

  StringList texts_;
  std::vector<TokenId> ids_;
  std::vector<std::int32_t> slots_;  ///< an open-addressed table of indices into texts_
  std::vector<std::int32_t> entry_of_id_;
  TokenId size_ = 0;
};

}  // namespace fovea::bpe
