#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "text/bpe/pattern.h"

namespace fovea::bpe {

/// A stretch of text that no token reaches out of. Never empty.
struct Word {
  std::string text;
  bool starts_prompt = false;

  bool operator==(const Word&) const = default;
};

/// Appends the words that one word becomes.
using PreTokenizer = std::function<void(const Word&, std::vector<Word>&)>;

std::vector<Word> split_into_words(Word text, const std::vector<PreTokenizer>& steps);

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
