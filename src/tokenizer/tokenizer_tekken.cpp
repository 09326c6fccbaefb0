// Turns a tekken.json into a TokenizerSpec. The special tokens take the first ids, and byte strings follow in
// order of rank.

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
constexpr int kMaxDepth = 32;
/// Outside the vocabulary. The parser looks through all of an object's siblings when it ends.
constexpr int kMaxValues = 40'000;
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

struct TekkenFile {
  Json settings;                 ///< the document, with vocab left empty
  bpe::StringList ranked_texts;  ///< in the byte alphabet
};

std::string from_base64(std::string_view encoded) {
  constexpr std::string_view kDigits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  const std::string_view digits = encoded.substr(0, encoded.find_last_not_of('=') + 1);
  std::string bytes;
  std::uint32_t bits = 0;
  int bit_count = 0;
  for (const char digit : digits) {
    const std::size_t value = kDigits.find(digit);
    if (value == std::string_view::npos) fail("the token {} is not base64", excerpt(encoded));
    bits = bits << 6 | value;
    bit_count += 6;
    if (bit_count < 8) continue;
    bit_count -= 8;
    bytes += static_cast<char>(bits >> bit_count);
  }
  if (bytes.empty() || encoded.size() != (bytes.size() + 2) / 3 * 4 || digits.size() % 4 == 1)
    fail("the token {} is not base64", excerpt(encoded));
  return bytes;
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

/// Each entry of the vocabulary leaves the tree as soon as it is read, which saves 150,000 objects.
TekkenFile parse(std::string_view json) {
  using Event = Json::parse_event_t;
  bpe::StringList texts;
  bool in_vocabulary = false;
  int values = 0;
  const auto keep = [&](int depth, Event event, const Json& parsed) {
    if (depth >= kMaxDepth) fail("nested more than {} levels deep", kMaxDepth);
    if (depth == 1 && event == Event::key) in_vocabulary = parsed == "vocab";
    const bool opens = event == Event::object_start || event == Event::array_start;
    if (in_vocabulary && depth > 2 && opens)
      fail("entry {} of 'vocab' holds a list or an object", texts.size());
    if (!in_vocabulary && (opens || event == Event::value) && ++values > kMaxValues)
      fail("the settings hold more than {} values", kMaxValues);
    if (!in_vocabulary || depth != 2 || event == Event::object_start) return true;
    add_ranked_text(parsed, texts);
    return false;
  };
  try {
    return {Json::parse(json, keep), std::move(texts)};
  } catch (const Json::parse_error& error) {
    fail("not valid JSON at byte {}", error.byte);
  } catch (const Json::out_of_range&) {
    fail("not valid JSON: a number is too large");
  }
}

TokenId read_count(const Json& config, const char* key, TokenId least, TokenId most) {
  const Json& value = member(config, key);
  if (!value.is_number_integer() || value < least || value > most)
    fail("'{}' must be a whole number from {} to {}", key, least, most);
  return value.get<TokenId>();
}

/// A file ranks more tokens than the model has rows for, and the rest are left out.
bpe::Model read_model(const bpe::StringList& ranked_texts, TokenId first_id, TokenId id_limit) {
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
    const TekkenFile file = parse(json);
    const Json& config = member(file.settings, "config");
    if (!config.is_object()) fail("'config' must be an object");
    const TokenId special_count = read_count(config, "default_num_special_tokens", 1, kMaxSpecialTokens);
    const TokenId id_limit =
        read_count(config, "default_vocab_size", special_count + kByteCount, bpe::kMaxTokenId);
    TokenizerSpec spec{.model = read_model(file.ranked_texts, special_count, id_limit)};
    add_special_tokens(named_special_tokens(file.settings), special_count, spec);
    read_steps(byte_level_steps(text(config, "pattern")), {}, spec);
    return Tokenizer(std::move(spec));
  } catch (const Error& error) {
    fail("{}: {}", name, error.what());
  }
}

}  // namespace fovea
