#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>

#include "tokenizer/bpe/pattern.h"

namespace fovea::bpe {

/// One word of the pre-tokenizer. Merges never cross its bounds, and it is never empty.
struct PreToken {
  std::string text;
  bool starts_prompt = false;
};

using PreTokenSink = std::function<void(const PreToken&)>;

/// Passes on the words that one word becomes.
using PreTokenizer = std::function<void(const PreToken&, const PreTokenSink&)>;

/// Each word goes through all steps before the next is found, since a list of all words would take many times
/// the memory of the text.
void for_each_word(const PreToken& text, std::span<const PreTokenizer> steps, const PreTokenSink& sink);

/// What becomes of the matches of a pattern.
enum class SplitBehavior : std::uint8_t {
  removed,
  isolated,
  merged_with_previous,
  merged_with_next,
  contiguous
};

/// Which words get a leading space mark.
enum class PrependScheme : std::uint8_t { always, first, never };

/// With `invert`, the text between the matches is treated as the matches.
PreTokenizer split_pre_tokenizer(Pattern pattern, SplitBehavior behavior, bool invert = false);

PreTokenizer digits_pre_tokenizer(bool individual_digits);
PreTokenizer punctuation_pre_tokenizer(SplitBehavior behavior);

/// Optionally splits as GPT-2 does, then rewrites each word in the byte alphabet.
PreTokenizer byte_level_pre_tokenizer(bool add_prefix_space, bool use_regex);

/// Turns spaces into `mark`. With `split_at_marks`, each mark starts a word.
PreTokenizer metaspace_pre_tokenizer(std::string mark, PrependScheme scheme, bool split_at_marks);

}  // namespace fovea::bpe
