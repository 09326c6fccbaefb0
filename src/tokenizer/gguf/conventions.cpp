#include "tokenizer/gguf/conventions.h"

#include <algorithm>
#include <array>
#include <string>

#include "base/error.h"
#include "base/utf8.h"
#include "tokenizer/qwen_vocabulary.h"
#include "tokenizer/tokenizer_json.h"

namespace fovea::gguf {
namespace {

using Json = nlohmann::json;

constexpr std::string_view kQwen2Pattern = R"((?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|)"
                                           R"(\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+)";
constexpr std::string_view kLlama3Pattern =
    R"((?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|)"
    R"(\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+)";
constexpr std::string_view kGpt4oPattern =
    R"([^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+(?i:'s|'t|'re|'ve|'m|'ll|'d)?|)"
    R"([^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*(?i:'s|'t|'re|'ve|'m|'ll|'d)?|)"
    R"(\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+)";

constexpr std::string_view kGemmaName = "granite-embed-multi-311m";

constexpr std::array kNames = std::to_array<PreTokenizerName>({
    {.name = "granite-docling"},
    {.name = "gpt-2"},
    {.name = "smollm", .isolates_digits = true},
    {.name = "starcoder", .isolates_digits = true},
    {.name = "refact", .isolates_digits = true},
    {.name = "qwen2", .pattern = kQwen2Pattern, .composes = true},
    {.name = "deepseek-r1-qwen", .pattern = kQwen2Pattern, .composes = true},
    {.name = "qwen35", .pattern = kQwen35Pattern, .composes = true},
    {.name = "tekken", .pattern = kTekkenPattern, .takes_whole_words = true, .adds_bos = true},
    {.name = "pixtral", .pattern = kTekkenPattern, .takes_whole_words = true, .adds_bos = true},
    {.name = "llama-bpe", .pattern = kLlama3Pattern, .takes_whole_words = true, .adds_bos = true},
    {.name = "llama3", .pattern = kLlama3Pattern, .takes_whole_words = true, .adds_bos = true},
    {.name = "llama-v3", .pattern = kLlama3Pattern, .takes_whole_words = true, .adds_bos = true},
    {.name = "dbrx", .pattern = kLlama3Pattern},
    {.name = "smaug-bpe", .pattern = kLlama3Pattern},
    {.name = "glm4", .pattern = kLlama3Pattern, .takes_whole_words = true},
    {.name = "chatglm-bpe", .pattern = kLlama3Pattern},
    {.name = "gpt-4o", .pattern = kGpt4oPattern},
});

bool adds_space_prefix(const GgufVocabulary& vocabulary) {
  return vocabulary.add_space_prefix.value_or(vocabulary.model == kSentencePieceModel);
}

bool has_space_marks(const GgufVocabulary& vocabulary) {
  return vocabulary.model != kByteLevelModel || is_gemma_with_merges(vocabulary);
}

Json replace_step(const char* needle, const char* replacement) {
  return {{"type", "Replace"}, {"pattern", {{"String", needle}}}, {"content", replacement}};
}

Json sentence_piece_settings(const GgufVocabulary& vocabulary) {
  Json normalizers = Json::array({replace_step(" ", kSpaceMark)});
  Json decoders =
      Json::array({replace_step(kSpaceMark, " "), {{"type", "ByteFallback"}}, {{"type", "Fuse"}}});
  if (adds_space_prefix(vocabulary)) {
    normalizers.insert(normalizers.begin(), Json{{"type", "Prepend"}, {"prepend", kSpaceMark}});
    decoders.push_back({{"type", "Strip"}, {"content", " "}, {"start", 1}, {"stop", 0}});
  }
  return {{"model", {{"byte_fallback", true}, {"fuse_unk", true}, {"unk_token", kUnknownToken}}},
          {"normalizer", {{"type", "Sequence"}, {"normalizers", std::move(normalizers)}}},
          {"decoder", {{"type", "Sequence"}, {"decoders", std::move(decoders)}}}};
}

Json byte_level_settings(const PreTokenizerName& pre) {
  Json settings = byte_level_steps(pre.pattern, pre.isolates_digits);
  if (pre.composes) settings["normalizer"] = {{"type", "NFC"}};
  settings["model"] = Json::object();
  if (pre.takes_whole_words) settings["model"]["ignore_merges"] = true;
  return settings;
}

TokenType type_of(const GgufVocabulary& vocabulary, TokenId id) {
  return vocabulary.token_types.empty() ? TokenType::normal
                                        : static_cast<TokenType>(vocabulary.token_types[id]);
}

}  // namespace

std::span<const PreTokenizerName> pre_tokenizer_names() {
  return kNames;
}

bool is_gemma_with_merges(const GgufVocabulary& vocabulary) {
  // The name is that of the first model with Gemma 3's tokenizer that the converter came to know.
  return vocabulary.model == kByteLevelModel &&
         (vocabulary.pre == kGemmaName || vocabulary.pre == kGemma4Model);
}

bool is_printed_gemma4_marker(std::string_view token) {
  constexpr std::array kMarkers =
      std::to_array<std::string_view>({"<|channel>", "<channel|>", "<|tool_call>", "<tool_call|>",
                                       "<|tool_response>", "<tool_response|>", "<|\"|>"});
  return std::ranges::count(kMarkers, token) > 0;
}

const PreTokenizerName& pre_tokenizer_named(std::string_view name) {
  const auto found = std::ranges::find(kNames, name, &PreTokenizerName::name);
  if (found != kNames.end()) return *found;
  if (name.empty() || name == "default") {
    fail("tokenizer.ggml.pre does not say how to split text; convert the model again with a newer converter");
  }
  std::string known;
  for (const PreTokenizerName& pre : kNames) known.append(pre.name).append(", ");
  known.append(kGemmaName).append(", ").append(kGemma4Model);
  fail("the pre-tokenizer {} is not supported; tokenizer.ggml.pre may be {}", excerpt(name), known);
}

Json implied_settings(const GgufVocabulary& vocabulary) {
  return has_space_marks(vocabulary) ? sentence_piece_settings(vocabulary)
                                     : byte_level_settings(pre_tokenizer_named(vocabulary.pre));
}

bool is_filler(const GgufVocabulary& vocabulary, TokenId id) {
  const std::string& text = vocabulary.tokens[id];
  // Its type has changed from one converter to the next.
  return type_of(vocabulary, id) != TokenType::normal && text.starts_with("[PAD") && text.size() > 5 &&
         text.find_first_not_of("0123456789", 4) == text.size() - 1 && text.ends_with(']');
}

std::optional<bpe::AddedToken> implied_added_token(const GgufVocabulary& vocabulary, TokenId id) {
  const TokenType type = type_of(vocabulary, id);
  const bool is_added =
      type == TokenType::unknown || type == TokenType::control || type == TokenType::user_defined;
  if (!is_added || is_filler(vocabulary, id)) return std::nullopt;
  bpe::AddedToken token{
      .text = vocabulary.tokens[id], .id = id, .is_control = type != TokenType::user_defined};
  token.strips_right = vocabulary.strips_after_special && token.text != kUnknownToken &&
                       token.text != "<s>" && token.text != "<|endoftext|>";
  if (!has_space_marks(vocabulary)) return token;
  if (is_printed_gemma4_marker(token.text)) token.is_control = true;
  // Converters call Gemma's spare tokens control tokens, but they are ordinary ones that fine-tunes print.
  if (token.text.starts_with("<unused")) token.is_control = false;
  // Converters also turn its runs of space marks into spaces. Once normalized, these match either.
  token.normalized = !token.is_control && !adds_space_prefix(vocabulary) && token.text.starts_with(' ');
  return token;
}

}  // namespace fovea::gguf
