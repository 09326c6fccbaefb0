#pragma once

// The keys for a text file's vocabulary, chat template, stop tokens and sampling.

#include "models/gguf/layout.h"

namespace fovea::gguf {

GgufVocabulary read_vocabulary(const Metadata& metadata);

/// Fills in the reading's generation settings, and returns what tokenizer_config.json would hold.
Config read_text_settings(GgufReader& reader);

/// `chat_template` may be empty.
void write_text_keys(GgufWriter& writer, const std::string& chat_template);

}  // namespace fovea::gguf
