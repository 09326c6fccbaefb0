#include "tokenizer/tokenizer.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "base/error.h"
#include "base/utf8.h"
#include "tokenizer/tokenizer_spec.h"
#include "tokenizer/unflagged_markers.h"

namespace fovea {
namespace {

/// Some vocabularies leave their end-of-sequence and tool markers unflagged. In one with HTML tags, as
/// Gemma's is, </s> only ends struck-out text.
bool acts_as_control(const bpe::AddedToken& token, bool has_html_tags) {
  return token.is_control || (token.text == "</s>" && !has_html_tags) ||
         (token.text.starts_with("<|") && token.text.ends_with("|>")) ||
         std::ranges::count(kUnflaggedMarkers, token.text) > 0;
}

}  // namespace

struct Tokenizer::Tables {
  explicit Tables(TokenizerSpec definition);

  PromptText normalize(PromptText text) const;
  void encode_normalized(const PromptText& text, bool starts_prompt, std::vector<TokenId>& tokens) const;

  TokenizerSpec spec;
  bpe::AddedTokenMatcher raw_matcher;
  bpe::AddedTokenMatcher normalized_matcher;
  std::unordered_map<std::string, TokenId> added_ids;
  bpe::StringList bytes_of_id;
  std::vector<bool> is_control;
};

Tokenizer::Tables::Tables(TokenizerSpec definition) : spec(std::move(definition)) {
  const bpe::Vocabulary& vocabulary = spec.model.vocabulary();
  is_control.resize(vocabulary.id_limit());
  std::unordered_map<TokenId, std::string> added_texts;
  const bool has_html_tags = std::ranges::count(spec.added_tokens, "</b>", &bpe::AddedToken::text) > 0;
  for (bpe::AddedToken token : spec.added_tokens) {
    if (token.id < 0 || token.id > bpe::kMaxTokenId)
      fail("the id of the token {} is out of range", excerpt(token.text));
    require_utf8(token.text, "an added token");
    if (token.id >= std::ssize(is_control)) is_control.resize(token.id + 1);
    is_control[token.id] = token.is_control;
    added_ids[token.text] = token.id;
    token.is_control = acts_as_control(token, has_html_tags);
    if (token.normalized) token.text = normalize(PromptText::markup(token.text)).str();
    added_texts[token.id] = token.text;
    (token.normalized ? normalized_matcher : raw_matcher).add(std::move(token));
  }
  for (TokenId id = 0; id < std::ssize(is_control); ++id) {
    const auto added = added_texts.find(id);
    std::string text(added == added_texts.end() ? vocabulary.text(id) : added->second);
    for (const bpe::TokenDecoder& decoder : spec.decoders) text = decoder(std::move(text));
    bytes_of_id.push_back(text);
  }
}

PromptText Tokenizer::Tables::normalize(PromptText text) const {
  for (const bpe::Normalizer& normalizer : spec.normalizers) text = normalizer(text);
  return text;
}

void Tokenizer::Tables::encode_normalized(const PromptText& text, bool starts_prompt,
                                          std::vector<TokenId>& tokens) const {
  for (const auto& [range, token] : normalized_matcher.split(text)) {
    if (token) {
      tokens.push_back(*token);
    } else {
      bpe::for_each_word(
          {text.str().substr(range.begin, range.end - range.begin), starts_prompt && range.begin == 0},
          spec.pre_tokenizers, [&](const bpe::PreToken& word) { spec.model.encode(word.text, tokens); });
    }
  }
}

Tokenizer::Tokenizer(TokenizerSpec spec) : tables_(std::make_shared<Tables>(std::move(spec))) {}

std::vector<TokenId> Tokenizer::encode(const PromptText& text, bool add_special) const {
  require_utf8(text.str(), "the prompt");
  const TokenizerSpec& spec = tables_->spec;
  std::vector<TokenId> tokens;
  if (add_special) tokens = spec.leading_tokens;
  for (const auto& [range, token] : tables_->raw_matcher.split(text)) {
    if (token) {
      tokens.push_back(*token);
    } else {
      tables_->encode_normalized(tables_->normalize(text.substr(range.begin, range.end - range.begin)),
                                 range.begin == 0, tokens);
    }
  }
  if (add_special) tokens.insert(tokens.end(), spec.trailing_tokens.begin(), spec.trailing_tokens.end());
  return tokens;
}

std::string_view Tokenizer::bytes(TokenId id) const {
  return id >= 0 && id < std::ssize(tables_->bytes_of_id) ? tables_->bytes_of_id[id] : std::string_view();
}

std::optional<TokenId> Tokenizer::find(std::string_view token) const {
  const auto added = tables_->added_ids.find(std::string(token));
  return added == tables_->added_ids.end() ? tables_->spec.model.vocabulary().find(token) : added->second;
}

bool Tokenizer::is_control(TokenId id) const {
  return id >= 0 && id < std::ssize(tables_->is_control) && tables_->is_control[id];
}

bool Tokenizer::strips_leading_space() const {
  return tables_->spec.strips_leading_space;
}

const TokenizerSpec& Tokenizer::spec() const {
  return tables_->spec;
}

}  // namespace fovea
