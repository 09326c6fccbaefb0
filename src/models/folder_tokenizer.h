#pragma once

#include "checkpoint/model_folder.h"
#include "tokenizer/tokenizer.h"

namespace fovea {

/// From tokenizer.json, else Mistral's tekken.json, else Qwen's vocab.json and merges.txt. `split_pattern` is
/// as for Tokenizer::from_json.
Tokenizer read_tokenizer(const ModelFolder& folder, std::string_view split_pattern);

}  // namespace fovea
