#pragma once

#include <string>
#include <vector>

#include "tokenizer/bpe/added_tokens.h"
#include "tokenizer/bpe/decoder.h"
#include "tokenizer/bpe/model.h"
#include "tokenizer/bpe/normalizer.h"
#include "tokenizer/bpe/pre_tokenizer.h"

namespace fovea {

/// All that defines a tokenizer, whichever file format it came from. Each list of steps runs in order.
struct TokenizerSpec {
  bpe::BpeModel model;
  std::vector<bpe::AddedToken> added_tokens;
  std::vector<bpe::Normalizer> normalizers;
  std::vector<bpe::PreTokenizer> pre_tokenizers;
  std::vector<TokenId> leading_tokens;
  std::vector<TokenId> trailing_tokens;
  std::vector<bpe::TokenDecoder> decoders;
  bool strips_leading_space = false;
  std::string steps;  ///< the steps above as tokenizer.json's sections, since functions cannot be written out
};

}  // namespace fovea
