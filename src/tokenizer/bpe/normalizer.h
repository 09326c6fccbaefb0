#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "tokenizer/bpe/pattern.h"
#include "tokenizer/prompt_text.h"

namespace fovea::bpe {

/// One rewrite of the text before it is split. Whatever is made from a literal byte is literal.
using Normalizer = std::function<PromptText(const PromptText&)>;

enum class UnicodeForm : std::uint8_t { nfc, nfd, nfkc, nfkd };

Normalizer unicode_normalizer(UnicodeForm form);

/// Leaves an empty text empty.
Normalizer prepend_normalizer(std::string prefix);

Normalizer replace_normalizer(Pattern pattern, std::string replacement);

}  // namespace fovea::bpe
