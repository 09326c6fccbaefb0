#pragma once

#include <nlohmann/json.hpp>
#include <string_view>
#include <vector>

#include "fovea/types/token.h"
#include "tokenizer/bpe/string_list.h"

namespace fovea {

/// A parsed tokenizer.json. Its two large tables are kept flat: as a JSON tree they load several times
/// slower.
struct TokenizerFile {
  nlohmann::json settings;  ///< the document, with model.vocab and model.merges left empty
  bpe::StringList token_texts;
  std::vector<TokenId> token_ids;
  bpe::StringList merges;  ///< left and right texts in turn
};

TokenizerFile parse_tokenizer_file(std::string_view json);

}  // namespace fovea
