#include "tokenizer/bpe/vocabulary.h"

#include <bit>
#include <utility>

#include "base/error.h"
#include "base/utf8.h"

namespace fovea::bpe {

Vocabulary::Vocabulary(StringList texts, std::vector<TokenId> ids)
    : texts_(std::move(texts)), ids_(std::move(ids)), slots_(std::bit_ceil(2 * ids_.size() + 1), kNoEntry) {
  for (std::size_t entry = 0; entry < ids_.size(); ++entry) {
    const TokenId id = ids_[entry];
    if (id < 0 || id > kMaxTokenId) fail("the id of the token {} is out of range", excerpt(texts_[entry]));
    if (id >= id_limit()) entry_of_id_.resize(id + 1, kNoEntry);
    std::int32_t& slot = slots_[slot_for(texts_[entry])];
    if (slot == kNoEntry) ++size_;
    slot = entry_of_id_[id] = static_cast<std::int32_t>(entry);
  }
}

std::optional<TokenId> Vocabulary::find(std::string_view text) const {
  const std::int32_t entry = slots_[slot_for(text)];
  if (entry == kNoEntry) return std::nullopt;
  return ids_[entry];
}

std::string_view Vocabulary::text(TokenId id) const {
  if (id < 0 || id >= id_limit() || entry_of_id_[id] == kNoEntry) return {};
  return texts_[entry_of_id_[id]];
}

std::size_t Vocabulary::slot_for(std::string_view text) const {
  const std::size_t mask = slots_.size() - 1;
  std::size_t slot = std::hash<std::string_view>{}(text)&mask;
  while (slots_[slot] != kNoEntry && texts_[slots_[slot]] != text) slot = (slot + 1) & mask;
  return slot;
}

}  // namespace fovea::bpe
