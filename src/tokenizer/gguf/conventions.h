#pragma once

#include <cstdint>
#include <nlohmann/json.hpp>
#include <optional>
#include <span>
#include <string_view>

#include "tokenizer/bpe/added_tokens.h"
#include "tokenizer/gguf_vocabulary.h"

// What a GGUF file's tokenizer keys imply without saying it.

namespace fovea::gguf {

enum class TokenType : std::uint8_t { normal = 1, unknown, control, user_defined, unused, byte };

inline constexpr std::string_view kByteLevelModel = "gpt2";
inline constexpr std::string_view kSentencePieceModel = "llama";
inline constexpr std::string_view kGemma4Model = "gemma4";  ///< SentencePiece's spelling, with merges
inline constexpr const char* kSpaceMark = "\u2581";
inline constexpr const char* kUnknownToken = "<unk>";

/// What one value of `tokenizer.ggml.pre` stands for.
struct PreTokenizerName {
  std::string_view name;
  std::string_view pattern;  ///< empty for GPT-2's
  bool isolates_digits = false;
  bool composes = false;  ///< NFC comes first
  bool takes_whole_words = false;
  bool adds_bos = false;  ///< unless add_bos_token is given
};

/// Of the names that mean the same, the one to write is first.
std::span<const PreTokenizerName> pre_tokenizer_names();

/// Whether it is a SentencePiece vocabulary that is stored as `gpt2`, with merges in place of scores.
/// llama.cpp's converter does that to a Gemma without tokenizer.model.
bool is_gemma_with_merges(const GgufVocabulary& vocabulary);

/// Whether it is one of Gemma 4's control tokens for calls and reasoning, which the converter calls
/// user-defined so that llama.cpp prints them.
bool is_printed_gemma4_marker(std::string_view token);

/// Fails, listing the known ones, for any other name.
const PreTokenizerName& pre_tokenizer_named(std::string_view name);

/// The settings that the keys stand for, as tokenizer.json has them, without post-processor or added tokens.
nlohmann::json implied_settings(const GgufVocabulary& vocabulary);

/// Whether an entry only brings the list up to the embedding's rows.
bool is_filler(const GgufVocabulary& vocabulary, TokenId id);

/// Nothing for a token that is not cut out of the text before merging.
std::optional<bpe::AddedToken> implied_added_token(const GgufVocabulary& vocabulary, TokenId id);

}  // namespace fovea::gguf
