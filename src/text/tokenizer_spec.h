#pragma once

#include <string>
#include <vector>

#include "text/bpe/added_tokens.h"
#include "text/bpe/decoder.h"
#include "text/bpe/model.h"
#include "text/bpe/normalizer.h"
#include "text/bpe/pre_tokenizer.h"

namespace fovea {

/// All that defines a tokenizer, whichever file format it came from. Each list of steps runs in order.
struct TokenizerSpec {
  bpe::Model model;
  std::vector<bpe::AddedToken> added_tokens;
  std::vector<bpe::Normalizer> normalizers;
  std::vector<bpe::PreTokenizer> pre_tokenizers;
  std::vector<TokenId> leading_tokens;
  std::vector<TokenId> trailing_tokens;
  std::vector<bpe::Decoder> decoders;
  bool strips_leading_space = false;
  std::string steps;  ///< the steps above as tokenizer.json's sections, since functions cannot be written out
};

}  // namespace fovea
