#pragma once

// Each file format (tokenizer.json, tekken.json, GGUF, vocab.json) is read into a TokenizerSpec. Its steps,
// in bpe/, are those of Hugging Face's tokenizers: added tokens, normalizers, pre-tokenizers, BPE and
// decoders.

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "fovea/types/token.h"
#include "tokenizer/prompt_text.h"

namespace fovea {

struct TokenizerSpec;

/// How the models with Mistral's Tekken vocabulary had their text split in training.
inline constexpr std::string_view kTekkenPattern =
    R"([^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+|)"
    R"([^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*|)"
    R"(\p{N}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+)";

/// Byte-pair encoding as a model's file describes it. Immutable, and safe to share between threads.
class Tokenizer {
 public:
  explicit Tokenizer(TokenizerSpec spec);

  /// Reads a tokenizer.json. `name` stands for the file in error messages. `split_pattern`, unless empty,
  /// replaces the pattern of the file's regex Split pre-tokenizer, if it has one.
  static Tokenizer from_json(std::string_view json, std::string_view name,
                             std::string_view split_pattern = {});

  /// Reads Mistral's tekken.json. Every special token is a control token, and <s> leads.
  static Tokenizer from_tekken(std::string_view json, std::string_view name);

  /// With `add_special`, the post-processor's tokens (usually BOS) go around the result.
  std::vector<TokenId> encode(const PromptText& text, bool add_special) const;

  /// The bytes that a token stands for, which may be part of a character. Empty for an id with no token.
  std::string_view bytes(TokenId id) const;

  std::optional<TokenId> find(std::string_view token) const;
  bool is_control(TokenId id) const;

  /// Whether decoding drops one space from the start of a text, as SentencePiece vocabularies do.
  bool strips_leading_space() const;

  const TokenizerSpec& spec() const;

 private:
  struct Tables;
  std::shared_ptr<const Tables> tables_;
};

}  // namespace fovea
