#pragma once

#include <functional>
#include <nlohmann/json.hpp>
#include <string_view>
#include <vector>

#include "fovea/types/token.h"
#include "tokenizer/bpe/string_list.h"

namespace fovea {

/// A parsed tokenizer.json. Its two large tables are kept flat, because a JSON tree takes four times as long.
struct TokenizerFile {
  nlohmann::json settings;  ///< the document, with model.vocab and model.merges left empty
  bpe::StringList token_texts;
  std::vector<TokenId> token_ids;
  bpe::StringList merges;  ///< left and right texts in turn
};

using VocabEntrySink = std::function<void(const nlohmann::json&)>;

/// If `on_entry` is set, it takes the entries of a top-level list `vocab`, as in tekken.json, one by one.
TokenizerFile parse_tokenizer_file(std::string_view json, const VocabEntrySink& on_entry = {});

}  // namespace fovea
