#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tokenizer/tokenizer.h"

namespace fovea {

/// A tokenizer as a GGUF file's `tokenizer.ggml.` keys describe it.
struct GgufVocabulary {
  std::string model;  ///< gpt2, llama or gemma4
  std::string pre;
  std::vector<std::string> tokens;
  std::vector<std::int32_t> token_types;
  std::vector<std::string> merges;  ///< a `llama` vocabulary has them only beside a `pipeline`
  std::vector<float> scores;
  std::optional<TokenId> bos_token_id;
  std::optional<bool> add_bos_token;
  std::optional<bool> add_space_prefix;

  bool strips_after_special = false;  ///< as Phi-3 does; no key says so

  /// JSON, or empty: the steps of a tokenizer that the keys above do not describe exactly, as tokenizer.json
  /// has them but without its tables. Stored as `fovea.tokenizer.pipeline`.
  std::string pipeline;
};

/// `name` and `split_pattern` are as for Tokenizer::from_json.
Tokenizer tokenizer_from_gguf(GgufVocabulary vocabulary, std::string_view name,
                              std::string_view split_pattern = {});

/// As llama.cpp's converter would write it, padded to `size` tokens, or cut to it. One that no `pre`
/// describes gets `default`, and needs its `pipeline`. `bos_token_id` is set only if encoding adds one.
GgufVocabulary to_gguf(const Tokenizer& tokenizer, int size);

}  // namespace fovea
