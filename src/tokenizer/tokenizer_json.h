#pragma once

#include <functional>
#include <nlohmann/json.hpp>
#include <string_view>
#include <vector>

#include "fovea/types/token.h"
#include "tokenizer/bpe/string_list.h"
#include "tokenizer/tokenizer_spec.h"

// tokenizer.json's notation, in which the other formats describe their tokenizers too.

namespace fovea {

bpe::BpeOptions read_model_options(const nlohmann::json& model);

/// All but its id.
bpe::AddedToken read_added_token(const nlohmann::json& entry);

/// The normalizer, pre_tokenizer, post_processor and decoder of `settings`, each as one flat Sequence without
/// the members that change nothing. `split_pattern` is as for Tokenizer::from_json.
nlohmann::json plain_steps(const nlohmann::json& settings, std::string_view split_pattern = {});

/// Adds those four sections to `spec`.
void read_steps(const nlohmann::json& settings, std::string_view split_pattern, TokenizerSpec& spec);

/// The sections of a byte-level tokenizer that splits by `pattern`, or as GPT-2 does if that is empty.
nlohmann::json byte_level_steps(std::string_view pattern, bool isolates_digits = false);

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
