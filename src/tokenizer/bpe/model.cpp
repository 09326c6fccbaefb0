#include "tokenizer/bpe/model.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "base/error.h"
#include "base/utf8.h"
#include "tokenizer/bpe/merge_queue.h"

namespace fovea::bpe {
namespace {

struct SymbolLinks {
  std::int32_t previous;
  std::int32_t next;
};

}  // namespace

void add_merge(std::string_view merge, StringList& merges) {
  const std::size_t space = merge.find(' ', 1);
  if (space == std::string_view::npos) fail("the merge {} is not two tokens", excerpt(merge));
  merges.push_back(merge.substr(0, space));
  merges.push_back(merge.substr(space + 1));
}

BpeModel::BpeModel(Vocabulary vocabulary, const StringList& merges, BpeOptions options)
    : vocabulary_(std::move(vocabulary)),
      options_(std::move(options)),
      merges_(std::bit_ceil(merges.size() + 1)) {
  const auto id_of = [&](std::string_view text) {
    const std::optional<TokenId> id = vocabulary_.find(text);
    if (!id) fail("a merge needs the token {}, which is not in the vocabulary", excerpt(text));
    return *id;
  };
  std::string joined;
  for (std::uint32_t rank = 0; rank < merges.size() / 2; ++rank) {
    const std::string_view left = merges[2 * rank];
    const std::string_view right = merges[2 * rank + 1];
    const Merge merge{id_of(left), id_of(right), id_of(joined.assign(left).append(right)), rank};
    if (!is_reserved(merge.result)) merges_[slot_for(merge.left, merge.right)] = merge;
  }
  for (std::size_t byte = 0; byte < byte_tokens_.size(); ++byte) {
    byte_tokens_[byte] = vocabulary_.find(fmt::format("<0x{:02X}>", byte)).value_or(kNoToken);
  }
}

void BpeModel::encode(std::string_view word, std::vector<TokenId>& tokens) const {
  if (options_.ignore_merges) {
    if (const std::optional<TokenId> whole = find_unreserved(word)) return tokens.push_back(*whole);
  }
  std::vector<TokenId> symbols = initial_symbols(word);
  if (symbols.size() > 1) apply_merges(symbols);
  tokens.insert(tokens.end(), symbols.begin(), symbols.end());
}

std::vector<BpeModel::Merge> BpeModel::merges() const {
  std::vector<Merge> merges = merges_;
  std::erase_if(merges, [](const Merge& merge) { return merge.result == kNoToken; });
  for (TokenId id = 0; id < std::ssize(options_.token_ranks); ++id) {
    const std::string_view text = vocabulary_.text(id);
    for (std::size_t cut = 1; cut < text.size() && !is_reserved(id); ++cut) {
      const std::optional<TokenId> left = vocabulary_.find(text.substr(0, cut));
      const std::optional<TokenId> right = left ? vocabulary_.find(text.substr(cut)) : std::nullopt;
      if (left && right) merges.push_back({*left, *right, id, options_.token_ranks[id]});
    }
  }
  std::ranges::sort(merges, {}, [](const Merge& merge) { return std::pair(merge.rank, merge.left); });
  return merges;
}

std::optional<TokenId> BpeModel::find_unreserved(std::string_view text) const {
  const std::optional<TokenId> id = vocabulary_.find(text);
  return id && is_reserved(*id) ? std::nullopt : id;
}

std::size_t BpeModel::slot_for(TokenId left, TokenId right) const {
  constexpr std::uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
  const std::uint64_t key = static_cast<std::uint64_t>(left) * (kMaxTokenId + 1) + right;
  const std::size_t mask = merges_.size() - 1;
  std::size_t slot = (key * kGoldenRatio >> 32) & mask;
  while (merges_[slot].result != kNoToken && (merges_[slot].left != left || merges_[slot].right != right)) {
    slot = (slot + 1) & mask;
  }
  return slot;
}

BpeModel::Merge BpeModel::find_merge(TokenId left, TokenId right) const {
  if (options_.token_ranks.empty()) return merges_[slot_for(left, right)];
  const std::optional<TokenId> id =
      find_unreserved(std::string(vocabulary_.text(left)).append(vocabulary_.text(right)));
  return id ? Merge{left, right, *id, options_.token_ranks[*id]} : Merge{};
}

TokenId BpeModel::unknown_id() const {
  const std::optional<TokenId> id = vocabulary_.find(*options_.unknown_token);
  if (!id)
    fail("the tokenizer's unknown token {} is not in its vocabulary", excerpt(*options_.unknown_token));
  return *id;
}

bool BpeModel::spell_in_bytes(std::string_view character, std::vector<TokenId>& symbols) const {
  if (std::ranges::any_of(character, [&](unsigned char byte) { return byte_tokens_[byte] == kNoToken; })) {
    return false;
  }
  for (const unsigned char byte : character) symbols.push_back(byte_tokens_[byte]);
  return true;
}

std::vector<TokenId> BpeModel::initial_symbols(std::string_view word) const {
  std::vector<TokenId> symbols;
  symbols.reserve(word.size());
  // As in the tokenizers package, byte tokens come before a pending unknown token.
  bool unknown_waits = false;
  for (std::size_t at = 0; at < word.size();) {
    const std::string_view character = word.substr(at, character_at(word, at).size);
    at += character.size();
    if (const std::optional<TokenId> id = vocabulary_.find(character)) {
      if (std::exchange(unknown_waits, false)) symbols.push_back(unknown_id());
      symbols.push_back(*id);
      continue;
    }
    if (options_.byte_fallback && spell_in_bytes(character, symbols)) continue;
    if (unknown_waits && !options_.fuse_unknown) symbols.push_back(unknown_id());
    unknown_waits = options_.unknown_token.has_value();
  }
  if (unknown_waits) symbols.push_back(unknown_id());
  return symbols;
}

void BpeModel::apply_merges(std::vector<TokenId>& symbols) const {
  const auto count = static_cast<std::int32_t>(symbols.size());
  std::vector<SymbolLinks> links(count);
  for (std::int32_t i = 0; i < count; ++i) links[i] = {i - 1, i + 1};

  const auto merge_at = [&](std::int32_t position) {
    if (position < 0 || symbols[position] == kNoToken || links[position].next == count) return Merge{};
    return find_merge(symbols[position], symbols[links[position].next]);
  };
  MergeQueue queue(symbols.size());
  const auto propose = [&](std::int32_t position) {
    const Merge merge = merge_at(position);
    if (merge.result != kNoToken) queue.push({merge.rank, position, merge.result});
  };

  for (std::int32_t i = 0; i < count; ++i) propose(i);
  while (const auto candidate = queue.pop()) {
    const auto [rank, position, result] = *candidate;
    // Candidates that an earlier merge has invalidated stay in the queue.
    if (merge_at(position).result != result) continue;
    const std::int32_t absorbed = links[position].next;
    const std::int32_t next = links[absorbed].next;
    symbols[position] = result;
    symbols[absorbed] = kNoToken;
    links[position].next = next;
    if (next < count) links[next].previous = position;
    propose(links[position].previous);
    propose(position);
  }
  std::erase(symbols, kNoToken);
}

}  // namespace fovea::bpe
