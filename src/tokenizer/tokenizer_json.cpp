// Turns the sections of a tokenizer.json into a TokenizerSpec, and refuses what that cannot express.

#include "tokenizer/tokenizer_json.h"

#include <algorithm>
#include <cstdint>
#include <unordered_map>
#include <utility>

#include "base/error.h"
#include "base/utf8.h"
#include "tokenizer/json_fields.h"
#include "tokenizer/tokenizer.h"

namespace fovea {
namespace {

using namespace json_fields;

constexpr std::size_t kMaxSteps = 32;        // in one section
constexpr std::size_t kMaxTemplateIds = 64;  // around a text
constexpr double kMaxGrowth = 1024;          // Llama 2's steps could make a text 12 times as long

/// The steps of a section, with every Sequence opened out. `list_key` names a Sequence's members.
std::vector<const Json*> steps_of(const Json& section, const char* list_key) {
  if (section.is_null()) return {};
  if (text(section, "type") != "Sequence") return {&section};
  std::vector<const Json*> steps;
  for (const Json& inner : list(section, list_key)) {
    for (const Json* step : steps_of(inner, list_key)) steps.push_back(step);
    if (steps.size() > kMaxSteps) fail("'{}' has more than {} steps", list_key, kMaxSteps);
  }
  return steps;
}

bpe::BpeModel read_model(TokenizerFile& file) {
  const Json& model = member(file.settings, "model");
  if (!model.is_object()) fail("'model' must be an object");
  const std::string type = text_or(model, "type", "BPE");
  if (type != "BPE") fail("the model type {} is not supported, only BPE", excerpt(type));
  if (!member(model, "vocab").is_object()) fail("'vocab' must be an object");
  if (!member(model, "merges").is_array()) fail("'merges' must be a list");
  if (const Json& dropout = member(model, "dropout"); !dropout.is_null() && dropout != 0) {
    fail("'dropout' is not supported");
  }
  for (const char* key : {"continuing_subword_prefix", "end_of_word_suffix"}) {
    if (!text_or(model, key, "").empty()) fail("'{}' is not supported", key);
  }
  return {bpe::Vocabulary(std::move(file.token_texts), std::move(file.token_ids)), file.merges,
          read_model_options(model)};
}

/// The tokenizers package disregards the ids in the file: a token that the vocabulary lacks gets the next
/// free one.
std::vector<bpe::AddedToken> read_added_tokens(const Json& settings, const bpe::Vocabulary& vocabulary) {
  std::vector<bpe::AddedToken> tokens;
  if (member(settings, "added_tokens").is_null()) return tokens;
  std::unordered_map<std::string, std::size_t> index_of_text;
  TokenId next_id = vocabulary.size();
  for (const Json& entry : list(settings, "added_tokens")) {
    bpe::AddedToken token = read_added_token(entry);
    if (token.text.empty()) continue;
    const auto [known, is_new] = index_of_text.try_emplace(token.text, tokens.size());
    if (is_new) {
      const std::optional<TokenId> id = vocabulary.find(token.text);
      token.id = id ? *id : next_id++;
      tokens.push_back(std::move(token));
    } else {
      token.id = tokens[known->second].id;
      tokens[known->second] = std::move(token);
    }
  }
  return tokens;
}

bpe::Pattern read_pattern(const Json& step) {
  const Json& pattern = member(step, "pattern");
  if (pattern.contains("String")) return bpe::Pattern::exact(text(pattern, "String"));
  if (pattern.contains("Regex")) return bpe::Pattern::regex(text(pattern, "Regex"));
  fail("'pattern' must hold a String or a Regex");
}

bpe::Normalizer read_normalizer(const Json& step) {
  const std::string& type = text(step, "type");
  if (type == "NFC") return bpe::unicode_normalizer(bpe::UnicodeForm::nfc);
  if (type == "NFD") return bpe::unicode_normalizer(bpe::UnicodeForm::nfd);
  if (type == "NFKC") return bpe::unicode_normalizer(bpe::UnicodeForm::nfkc);
  if (type == "NFKD") return bpe::unicode_normalizer(bpe::UnicodeForm::nfkd);
  if (type == "Prepend") return bpe::prepend_normalizer(text(step, "prepend"));
  if (type == "Replace") return bpe::replace_normalizer(read_pattern(step), text(step, "content"));
  fail("the normalizer {} is not supported", excerpt(type));
}

bpe::SplitBehavior read_behavior(const Json& step) {
  const std::string name = text_or(step, "behavior", "Isolated");
  if (name == "Removed") return bpe::SplitBehavior::removed;
  if (name == "Isolated") return bpe::SplitBehavior::isolated;
  if (name == "MergedWithPrevious") return bpe::SplitBehavior::merged_with_previous;
  if (name == "MergedWithNext") return bpe::SplitBehavior::merged_with_next;
  if (name == "Contiguous") return bpe::SplitBehavior::contiguous;
  fail("the split behavior {} is not supported", excerpt(name));
}

bpe::PrependScheme read_prepend_scheme(const Json& step) {
  const std::string name = text_or(step, "prepend_scheme", "always");
  if (name == "never" || !flag(step, "add_prefix_space", true)) return bpe::PrependScheme::never;
  if (name == "always") return bpe::PrependScheme::always;
  if (name == "first") return bpe::PrependScheme::first;
  fail("the prepend scheme {} is not supported", excerpt(name));
}

bpe::PreTokenizer read_pre_tokenizer(const Json& step, bool sees_original_text) {
  const std::string& type = text(step, "type");
  if (type == "Split") {
    return bpe::split_pre_tokenizer(read_pattern(step), read_behavior(step), flag(step, "invert"));
  }
  if (type == "Digits") return bpe::digits_pre_tokenizer(flag(step, "individual_digits"));
  if (type == "Punctuation") return bpe::punctuation_pre_tokenizer(read_behavior(step));
  if (type == "ByteLevel") {
    return bpe::byte_level_pre_tokenizer(flag(step, "add_prefix_space", true), flag(step, "use_regex", true));
  }
  if (type == "Metaspace") {
    const bpe::PrependScheme scheme = read_prepend_scheme(step);
    // "First" means at offset 0 of the original text, and offsets are not followed through rewrites.
    if (scheme == bpe::PrependScheme::first && !sees_original_text) {
      fail("Metaspace with the prepend scheme 'first' is not supported after a step that rewrites the text");
    }
    return bpe::metaspace_pre_tokenizer(text(step, "replacement"), scheme, flag(step, "split", true));
  }
  fail("the pre-tokenizer {} is not supported", excerpt(type));
}

void read_text_steps(const Json& settings, TokenizerSpec& spec) {
  for (const Json* step : steps_of(member(settings, "normalizer"), "normalizers")) {
    spec.normalizers.push_back(read_normalizer(*step));
  }
  bool is_original = spec.normalizers.empty();
  for (const Json* step : steps_of(member(settings, "pre_tokenizer"), "pretokenizers")) {
    spec.pre_tokenizers.push_back(read_pre_tokenizer(*step, is_original));
    if (text(*step, "type") == "ByteLevel" || text(*step, "type") == "Metaspace") is_original = false;
  }
}

void read_template(const Json& step, TokenizerSpec& spec) {
  int sequences = 0;
  for (const Json& piece : list(step, "single")) {
    if (piece.contains("Sequence")) {
      ++sequences;
      continue;
    }
    const std::string& name = text(member(piece, "SpecialToken"), "id");
    const Json& token = member(member(step, "special_tokens"), name.c_str());
    if (token.is_null()) fail("the post-processor does not define its token {}", excerpt(name));
    for (const Json& id : list(token, "ids")) {
      if (!id.is_number_unsigned() || id.get<std::uint64_t>() > bpe::kMaxTokenId) {
        fail("the id of the token {} is out of range", excerpt(name));
      }
      if (spec.leading_tokens.size() + spec.trailing_tokens.size() == kMaxTemplateIds)
        fail("the post-processor adds more than {} tokens", kMaxTemplateIds);
      (sequences == 0 ? spec.leading_tokens : spec.trailing_tokens).push_back(id.get<TokenId>());
    }
  }
  if (sequences != 1) fail("the post-processor's template must hold the text exactly once");
}

void read_post_processors(const Json& settings, TokenizerSpec& spec) {
  bool has_template = false;
  for (const Json* step : steps_of(member(settings, "post_processor"), "processors")) {
    const std::string& type = text(*step, "type");
    if (type == "ByteLevel") continue;  // It changes only offsets.
    if (type != "TemplateProcessing") fail("the post-processor {} is not supported", excerpt(type));
    if (std::exchange(has_template, true)) fail("a second TemplateProcessing is not supported");
    read_template(*step, spec);
  }
}

/// Tokens are decoded one by one. Once a step has joined them, only dropping the first space is possible.
void read_decoders(const Json& settings, TokenizerSpec& spec) {
  if (member(settings, "decoder").is_null()) fail("a tokenizer without a decoder is not supported");
  bool joined = false;
  for (const Json* entry : steps_of(member(settings, "decoder"), "decoders")) {
    const Json& step = *entry;
    const std::string& type = text(step, "type");
    if (type == "Fuse") {
      joined = true;
    } else if (type == "Strip") {
      const bool drops_one_space =
          text(step, "content") == " " && member(step, "start") == 1 && member(step, "stop") == 0;
      if (!joined || !drops_one_space || std::exchange(spec.strips_leading_space, true)) {
        fail("the decoder 'Strip' is supported only for one space at the start of the joined text");
      }
    } else if (joined) {
      fail("the decoder {} is not supported after tokens are joined", excerpt(type));
    } else if (type == "ByteLevel") {
      spec.decoders.push_back(bpe::byte_level_decoder());
      joined = true;
    } else if (type == "ByteFallback") {
      spec.decoders.push_back(bpe::byte_fallback_decoder());
    } else if (type == "Replace") {
      const Json& pattern = member(step, "pattern");
      if (pattern.contains("Regex")) fail("the decoder 'Replace' is not supported with a Regex");
      spec.decoders.push_back(bpe::replace_decoder(text(pattern, "String"), text(step, "content")));
    } else if (type == "Metaspace") {
      spec.decoders.push_back(bpe::replace_decoder(text(step, "replacement"), " "));
      spec.strips_leading_space = read_prepend_scheme(step) != bpe::PrependScheme::never;
    } else {
      fail("the decoder {} is not supported", excerpt(type));
    }
  }
}

/// How many times as long a step that has been read can make a text, at most.
double growth_of(const Json& step, bool decodes) {
  const std::string& type = text(step, "type");
  const auto size = [](const Json& object, const char* key) {
    return static_cast<double>(text_or(object, key, "").size());
  };
  if (type == "Replace") {
    // A Regex or an empty String can match before and after every byte.
    const double needle = size(member(step, "pattern"), "String");
    return needle > 0 ? std::max(1.0, size(step, "content") / needle) : 1 + 2 * size(step, "content");
  }
  if (decodes) return 1;
  if (type == "Prepend") return 1 + size(step, "prepend");
  if (type == "Metaspace") return 1 + size(step, "replacement");
  if (type == "ByteLevel") return flag(step, "add_prefix_space", true) ? 4 : 2;
  if (type == "NFC" || type == "NFD") return 3;
  return type == "NFKC" || type == "NFKD" ? 11 : 1;
}

/// Growth multiplies, so a few steps that each double a text could fill any memory.
void check_growth(const Json& settings) {
  const auto growth = [&](const char* section, const char* list_key) {
    double product = 1;
    for (const Json* step : steps_of(member(settings, section), list_key))
      product *= growth_of(*step, std::string_view(section) == "decoder");
    return product;
  };
  const double encoding = growth("normalizer", "normalizers") * growth("pre_tokenizer", "pretokenizers");
  if (std::max(encoding, growth("decoder", "decoders")) > kMaxGrowth)
    fail("its steps can make a text more than {} times as long", kMaxGrowth);
}

}  // namespace

bpe::BpeOptions read_model_options(const Json& model) {
  bpe::BpeOptions options{.fuse_unknown = flag(model, "fuse_unk"),
                          .byte_fallback = flag(model, "byte_fallback"),
                          .ignore_merges = flag(model, "ignore_merges")};
  if (!member(model, "unk_token").is_null()) options.unknown_token = text(model, "unk_token");
  return options;
}

bpe::AddedToken read_added_token(const Json& entry) {
  return {.text = text(entry, "content"),
          .is_control = flag(entry, "special"),
          .normalized = flag(entry, "normalized"),
          .single_word = flag(entry, "single_word"),
          .strips_left = flag(entry, "lstrip"),
          .strips_right = flag(entry, "rstrip")};
}

Json plain_steps(const Json& settings, std::string_view split_pattern) {
  Json sections = Json::object();
  for (const auto& [section, list_key] : {std::pair{"normalizer", "normalizers"},
                                          {"pre_tokenizer", "pretokenizers"},
                                          {"post_processor", "processors"},
                                          {"decoder", "decoders"}}) {
    if (member(settings, section).is_null()) continue;
    Json steps = Json::array();
    for (const Json* written : steps_of(member(settings, section), list_key)) {
      Json& step = steps.emplace_back(*written);
      step.erase("trim_offsets");
      const std::string type = text(step, "type");
      if (type == "ByteLevel" && std::string_view(section) == "decoder") step = {{"type", type}};
      if (type == "Split" && !split_pattern.empty() && member(step, "pattern").contains("Regex")) {
        step["pattern"] = {{"Regex", split_pattern}};
      }
    }
    sections[section] = {{"type", "Sequence"}, {list_key, std::move(steps)}};
  }
  return sections;
}

void read_steps(const Json& settings, std::string_view split_pattern, TokenizerSpec& spec) {
  const Json steps = plain_steps(settings, split_pattern);
  read_text_steps(steps, spec);
  read_post_processors(steps, spec);
  read_decoders(steps, spec);
  check_growth(steps);
  spec.steps = steps.dump();
}

Json byte_level_steps(std::string_view pattern, bool isolates_digits) {
  Json steps = Json::array();
  if (isolates_digits) steps.push_back({{"type", "Digits"}, {"individual_digits", true}});
  if (!pattern.empty()) {
    steps.push_back(
        {{"type", "Split"}, {"pattern", {{"Regex", pattern}}}, {"behavior", "Isolated"}, {"invert", false}});
  }
  steps.push_back({{"type", "ByteLevel"}, {"add_prefix_space", false}, {"use_regex", pattern.empty()}});
  return {{"pre_tokenizer", {{"type", "Sequence"}, {"pretokenizers", std::move(steps)}}},
          {"decoder", {{"type", "ByteLevel"}}}};
}

Tokenizer Tokenizer::from_json(std::string_view json, std::string_view name, std::string_view split_pattern) {
  try {
    TokenizerFile file = parse_tokenizer_file(json);
    TokenizerSpec spec{.model = read_model(file)};
    spec.added_tokens = read_added_tokens(file.settings, spec.model.vocabulary());
    read_steps(file.settings, split_pattern, spec);
    return Tokenizer(std::move(spec));
  } catch (const Error& error) {
    fail_in(name, error);
  }
}

}  // namespace fovea
