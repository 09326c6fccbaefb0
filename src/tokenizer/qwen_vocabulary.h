#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tokenizer/bpe/added_tokens.h"
#include "tokenizer/tokenizer.h"

namespace fovea {

/// What transformers' Qwen2Tokenizer saves in place of a tokenizer.json.
struct QwenVocabulary {
  std::string vocab;   ///< the text of vocab.json
  std::string merges;  ///< the text of merges.txt
  std::vector<bpe::AddedToken> added_tokens;
  bool adds_prefix_space = false;
};

/// `folder` is for error messages.
Tokenizer tokenizer_from_qwen(QwenVocabulary files, std::string_view folder);

}  // namespace fovea
