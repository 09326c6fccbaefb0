#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tokenizer/bpe/added_tokens.h"
#include "tokenizer/tokenizer.h"

namespace fovea {

/// How Qwen3.5 and its successors split text. Unlike Qwen2, they count combining marks as letters.
inline constexpr std::string_view kQwen35Pattern =
    R"((?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?[\p{L}\p{M}]+|)"
    R"(\p{N}| ?[^\s\p{L}\p{M}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+)";

/// What transformers' Qwen2Tokenizer saves in place of a tokenizer.json.
struct QwenVocabulary {
  std::string vocab;   ///< the text of vocab.json
  std::string merges;  ///< the text of merges.txt
  std::vector<bpe::AddedToken> added_tokens;
  bool adds_prefix_space = false;
};

/// `folder` is for error messages. `split_pattern`, unless empty, replaces Qwen2's.
Tokenizer tokenizer_from_qwen(QwenVocabulary files, std::string_view folder,
                              std::string_view split_pattern = {});

}  // namespace fovea
