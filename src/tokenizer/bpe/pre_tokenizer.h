#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "tokenizer/bpe/pattern.h"

namespace fovea::bpe {

/// A stretch of text that no token reaches out of. Never empty.
struct Word {
  std::string text;
  bool starts_prompt = false;

  bool operator==(const Word&) const = default;
};

using WordSink = std::function<void(const Word&)>;

/// Passes on the words that one word becomes.
using PreTokenizer = std::function<void(const Word&, const WordSink&)>;

/// Each word goes through all steps before the next is found, since a list of them is many times the text.
void for_each_word(const Word& text, std::span<const PreTokenizer> steps, const WordSink& sink);
std::vector<Word> split_into_words(const Word& text, const std::vector<PreTokenizer>& steps);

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
