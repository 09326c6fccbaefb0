// Turns a tekken.json into a TokenizerSpec. The special tokens take the first ids, and byte strings follow in
// order of rank.

#include <openssl/evp.h>

#include <array>
#include <cstdint>
#include <numeric>
#include <unordered_set>
#include <utility>

#include "base/error.h"
#include "base/utf8.h"
#include "tokenizer/bpe/byte_alphabet.h"
#include "tokenizer/json_fields.h"
#include "tokenizer/tokenizer.h"
#include "tokenizer/tokenizer_json.h"

namespace fovea {
namespace {

using namespace json_fields;

constexpr int kByteCount = 256;
constexpr TokenId kMaxSpecialTokens = 100'000;  // the published files have 1,000

/// The special tokens of the files that list none, which are those up to version 7.
constexpr std::array kDefaultSpecialTokens{"<unk>",
                                           "<s>",
                                           "</s>",
                                           "[INST]",
                                           "[/INST]",
                                           "[AVAILABLE_TOOLS]",
                                           "[/AVAILABLE_TOOLS]",
                                           "[TOOL_RESULTS]",
                                           "[/TOOL_RESULTS]",
                                           "[TOOL_CALLS]",
                                           "[IMG]",
                                           "<pad>",
                                           "[IMG_BREAK]",
                                           "[IMG_END]",
                                           "[PREFIX]",
                                           "[MIDDLE]",
                                           "[SUFFIX]",
                                           "[SYSTEM_PROMPT]",
                                           "[/SYSTEM_PROMPT]",
                                           "[TOOL_CONTENT]"};

std::string from_base64(const std::string& encoded) {
  const auto* digits = reinterpret_cast<const unsigned char*>(encoded.data());
  std::string bytes(encoded.size(), '\0');
  const int size = EVP_DecodeBlock(reinterpret_cast<unsigned char*>(bytes.data()), digits,
                                   static_cast<int>(encoded.size()));
  // OpenSSL decodes padding as zeros, wherever it is.
  const std::size_t padding = encoded.size() - std::min(encoded.find('='), encoded.size());
  if (size <= 0 || padding > 2 || (padding > 0 && !encoded.ends_with('=')))
    fail("the token {} is not base64", excerpt(encoded));
  return bytes.substr(0, size - padding);
}

void require_rank(const Json& entry, std::size_t rank, const char* list_name) {
  if (member(entry, "rank") != rank)
    fail("entry {} of '{}' must be an object with the rank {}", rank, list_name, rank);
}

void add_ranked_text(const Json& entry, bpe::StringList& texts) {
  const std::size_t rank = texts.size();
  require_rank(entry, rank, "vocab");
  const std::string bytes = from_base64(text(entry, "token_bytes"));
  if (rank < kByteCount && bytes != std::string(1, static_cast<char>(rank)))
    fail("the token of rank {} must be the byte {}", rank, rank);
  texts.push_back(bpe::to_byte_alphabet(bytes));
}

TokenId read_count(const Json& config, const char* key, TokenId least, TokenId most) {
  const Json& value = member(config, key);
  if (!value.is_number_integer() || value < least || value > most)
    fail("'{}' must be a whole number from {} to {}", key, least, most);
  return value.get<TokenId>();
}

/// A file ranks more tokens than the model has rows for, and the rest are left out.
bpe::BpeModel read_model(const bpe::StringList& ranked_texts, TokenId first_id, TokenId id_limit) {
  std::vector<TokenId> ids(id_limit - first_id);
  if (ranked_texts.size() < ids.size())
    fail("'vocab' has {} tokens, but 'default_vocab_size' calls for {}", ranked_texts.size(), ids.size());
  std::iota(ids.begin(), ids.end(), first_id);
  bpe::StringList texts;
  for (std::size_t rank = 0; rank < ids.size(); ++rank) texts.push_back(ranked_texts[rank]);
  bpe::Vocabulary vocabulary(std::move(texts), std::move(ids));
  if (vocabulary.size() != id_limit - first_id) fail("'vocab' holds the same token twice");
  std::vector<std::uint32_t> ranks(id_limit);
  std::iota(ranks.begin(), ranks.end(), 0);
  return {std::move(vocabulary), {}, {.ignore_merges = true, .token_ranks = std::move(ranks)}};
}

std::vector<std::string> named_special_tokens(const Json& settings) {
  if (member(settings, "special_tokens").is_null()) {
    const std::string& version = text(member(settings, "config"), "version");
    if (version.size() != 2 || version < "v1" || version > "v7")
      fail("a file of version {} must list its 'special_tokens'", excerpt(version));
    return {kDefaultSpecialTokens.begin(), kDefaultSpecialTokens.end()};
  }
  std::vector<std::string> names;
  for (const Json& entry : list(settings, "special_tokens")) {
    require_rank(entry, names.size(), "special_tokens");
    names.push_back(text(entry, "token_str"));
  }
  return names;
}

/// Mistral's tokenizer reads none of them from a message, whatever the file's `is_control` says.
void add_special_tokens(const std::vector<std::string>& names, TokenId count, TokenizerSpec& spec) {
  if (std::ssize(names) > count)
    fail("there are {} special tokens, but 'default_num_special_tokens' is {}", names.size(), count);
  std::unordered_set<std::string> seen;
  for (TokenId id = 0; id < count; ++id) {
    std::string name = id < std::ssize(names) ? names[id] : fmt::format("<SPECIAL_{}>", id);
    if (!seen.insert(name).second) fail("the special token {} is listed twice", excerpt(name));
    if (name == "<s>") spec.leading_tokens = {id};
    spec.added_tokens.push_back({.text = std::move(name), .id = id, .is_control = true});
  }
  if (spec.leading_tokens.empty()) fail("the special token '<s>' is missing");
}

}  // namespace

Tokenizer Tokenizer::from_tekken(std::string_view json, std::string_view name) {
  try {
    bpe::StringList ranked_texts;  // in the byte alphabet
    const TokenizerFile file =
        parse_tokenizer_file(json, [&](const Json& entry) { add_ranked_text(entry, ranked_texts); });
    const Json& config = member(file.settings, "config");
    if (!config.is_object()) fail("'config' must be an object");
    const TokenId special_count = read_count(config, "default_num_special_tokens", 1, kMaxSpecialTokens);
    const TokenId id_limit =
        read_count(config, "default_vocab_size", special_count + kByteCount, bpe::kMaxTokenId);
    TokenizerSpec spec{.model = read_model(ranked_texts, special_count, id_limit)};
    add_special_tokens(named_special_tokens(file.settings), special_count, spec);
    read_steps(byte_level_steps(text(config, "pattern")), {}, spec);
    return Tokenizer(std::move(spec));
  } catch (const Error& error) {
    fail_in(name, error);
  }
}

}  // namespace fovea
