// Turns a GGUF file's vocabulary into a TokenizerSpec.

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <utility>

#include "base/error.h"
#include "base/utf8.h"
#include "tokenizer/gguf/conventions.h"
#include "tokenizer/json_fields.h"
#include "tokenizer/tokenizer_json.h"

namespace fovea {
namespace {

using namespace json_fields;
using gguf::TokenType;

constexpr TokenId kSentencePieceBos = 1;

/// Older converters wrote merges for SentencePiece too, but nothing read them, so they are not trusted.
bool merges_by_score(const GgufVocabulary& vocabulary) {
  return vocabulary.model == gguf::kSentencePieceModel &&
         (vocabulary.pipeline.empty() || vocabulary.merges.empty());
}

void check_lists(const GgufVocabulary& vocabulary) {
  if (vocabulary.model != gguf::kByteLevelModel && vocabulary.model != gguf::kSentencePieceModel &&
      vocabulary.model != gguf::kGemma4Model) {
    fail("the tokenizer model {} is not supported, only gpt2, llama and gemma4", excerpt(vocabulary.model));
  }
  const std::size_t count = vocabulary.tokens.size();
  if (count == 0 || count > bpe::kMaxTokenId) fail("tokenizer.ggml.tokens has {} entries", count);
  const auto require_one_each = [count](const char* key, std::size_t size) {
    if (size != count) fail("tokenizer.ggml.{} has {} entries for {} tokens", key, size, count);
  };
  if (!vocabulary.token_types.empty()) require_one_each("token_type", vocabulary.token_types.size());
  for (const std::int32_t type : vocabulary.token_types) {
    if (type < static_cast<int>(TokenType::normal) || type > static_cast<int>(TokenType::byte)) {
      fail("tokenizer.ggml.token_type holds the unknown type {}", type);
    }
  }
  if (merges_by_score(vocabulary)) {
    require_one_each("scores", vocabulary.scores.size());
    if (std::ranges::any_of(vocabulary.scores, [](float score) { return std::isnan(score); })) {
      fail("tokenizer.ggml.scores holds a NaN");
    }
  } else if (vocabulary.merges.empty() && vocabulary.pipeline.empty()) {
    fail("tokenizer.ggml.merges is missing");
  }
}

/// The converter spells added tokens with spaces, and the merges that make them with marks.
void restore_space_marks(std::vector<std::string>& tokens) {
  const bpe::TokenDecoder with_marks = bpe::replace_decoder(" ", gguf::kSpaceMark);
  for (std::string& token : tokens) token = with_marks(token);
}

Json read_settings(const GgufVocabulary& vocabulary) {
  if (vocabulary.pipeline.empty()) return gguf::implied_settings(vocabulary);
  try {
    return parse_tokenizer_file(vocabulary.pipeline).settings;
  } catch (const Error& error) {
    fail_in("fovea.tokenizer.pipeline", error);
  }
}

/// The settings list only the added tokens that differ from what the keys imply.
std::map<TokenId, bpe::AddedToken> read_added_tokens(const GgufVocabulary& vocabulary, const Json& settings) {
  std::map<TokenId, bpe::AddedToken> tokens;
  for (TokenId id = 0; id < std::ssize(vocabulary.tokens); ++id) {
    if (auto token = gguf::implied_added_token(vocabulary, id)) tokens.emplace(id, std::move(*token));
  }
  if (member(settings, "added_tokens").is_null()) return tokens;
  for (const Json& entry : list(settings, "added_tokens")) {
    bpe::AddedToken token = read_added_token(entry);
    const Json& id = member(entry, "id");
    if (!id.is_number_unsigned() || id >= vocabulary.tokens.size()) {
      fail("the id of the token {} is out of range", excerpt(token.text));
    }
    token.id = id.get<TokenId>();
    tokens[token.id] = token;
  }
  return tokens;
}

/// The added tokens go in first, so that an ordinary token with the same text is the one found.
bpe::Vocabulary read_texts(const GgufVocabulary& vocabulary,
                           const std::map<TokenId, bpe::AddedToken>& added) {
  bpe::StringList texts;
  std::vector<TokenId> ids;
  for (const auto& [id, token] : added) {
    texts.push_back(token.text);
    ids.push_back(id);
  }
  for (TokenId id = 0; id < std::ssize(vocabulary.tokens); ++id) {
    if (added.contains(id) || gguf::is_filler(vocabulary, id)) continue;
    texts.push_back(vocabulary.tokens[id]);
    ids.push_back(id);
  }
  return {std::move(texts), std::move(ids)};
}

/// Equal scores rank by id, as the merges in these models' tokenizer.json do.
std::vector<std::uint32_t> ranks_of(const std::vector<float>& scores) {
  std::vector<std::uint32_t> order(scores.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](std::uint32_t id) { return scores[id]; });
  std::vector<std::uint32_t> ranks(scores.size());
  for (std::uint32_t rank = 0; rank < order.size(); ++rank) ranks[order[rank]] = rank;
  return ranks;
}

bpe::BpeModel read_model(const GgufVocabulary& vocabulary, const Json& settings,
                         const std::map<TokenId, bpe::AddedToken>& added) {
  bpe::BpeOptions options = read_model_options(member(settings, "model"));
  options.reserved.resize(vocabulary.tokens.size());
  for (const auto& [id, token] : added) options.reserved[id] = token.is_control;
  if (!merges_by_score(vocabulary)) {
    bpe::StringList merges;
    for (const std::string& merge : vocabulary.merges) bpe::add_merge(merge, merges);
    return {read_texts(vocabulary, added), merges, std::move(options)};
  }
  options.token_ranks = ranks_of(vocabulary.scores);
  for (std::size_t id = 0; id < vocabulary.token_types.size(); ++id) {
    options.reserved[id] = static_cast<TokenType>(vocabulary.token_types[id]) != TokenType::normal;
  }
  return {read_texts(vocabulary, added), {}, std::move(options)};
}

std::vector<TokenId> leading_tokens(const GgufVocabulary& vocabulary) {
  const bool is_sentence_piece = vocabulary.model == gguf::kSentencePieceModel;
  const bool is_gemma4 = vocabulary.model == gguf::kGemma4Model;
  const bool is_usual = is_sentence_piece || is_gemma4 || gguf::is_gemma_with_merges(vocabulary) ||
                        (vocabulary.pipeline.empty() && gguf::pre_tokenizer_named(vocabulary.pre).adds_bos);
  // The first converters of Gemma 4 turned the start token off, and llama.cpp overrules them too.
  const bool is_overruled = is_gemma4 && vocabulary.pipeline.empty();
  if (!is_overruled && !vocabulary.add_bos_token.value_or(is_usual)) return {};
  if (!vocabulary.bos_token_id && !is_sentence_piece) fail("tokenizer.ggml.bos_token_id is missing");
  const TokenId bos = vocabulary.bos_token_id.value_or(kSentencePieceBos);
  if (bos < 0 || bos >= std::ssize(vocabulary.tokens)) {
    fail("tokenizer.ggml.bos_token_id is {}, but there are {} tokens", bos, vocabulary.tokens.size());
  }
  return {bos};
}

}  // namespace

Tokenizer tokenizer_from_gguf(GgufVocabulary vocabulary, std::string_view name,
                              std::string_view split_pattern) {
  try {
    check_lists(vocabulary);
    if (gguf::is_gemma_with_merges(vocabulary)) restore_space_marks(vocabulary.tokens);
    if (!vocabulary.pipeline.empty()) vocabulary.strips_after_special = false;  // it says which tokens do
    const Json settings = read_settings(vocabulary);
    const std::map<TokenId, bpe::AddedToken> added = read_added_tokens(vocabulary, settings);
    TokenizerSpec spec{.model = read_model(vocabulary, settings, added)};
    for (const auto& [id, token] : added) spec.added_tokens.push_back(token);
    read_steps(settings, split_pattern, spec);
    if (member(settings, "post_processor").is_null()) spec.leading_tokens = leading_tokens(vocabulary);
    return Tokenizer(std::move(spec));
  } catch (const Error& error) {
    fail_in(name, error);
  }
}

}  // namespace fovea
