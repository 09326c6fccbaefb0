#include "text/bpe/pre_tokenizer.h"

#include <optional>
#include <utility>

#include "text/bpe/byte_alphabet.h"

namespace fovea::bpe {
namespace {

constexpr std::string_view kGpt2Pattern =
    R"('s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+)";

bool joins_previous(SplitBehavior behavior, bool previous_is_match, bool is_match) {
  switch (behavior) {
    case SplitBehavior::merged_with_previous:
      return is_match && !previous_is_match;
    case SplitBehavior::merged_with_next:
      return previous_is_match && !is_match;
    case SplitBehavior::contiguous:
      return previous_is_match == is_match;
    default:
      return false;
  }
}

void split(const Word& word, const Pattern& pattern, SplitBehavior behavior, bool invert,
           std::vector<Word>& words) {
  std::vector<Range> ranges;
  bool previous_is_match = false;
  const auto add = [&](Range range, bool is_match) {
    if (!ranges.empty() && joins_previous(behavior, previous_is_match, is_match)) {
      ranges.back().end = range.end;
    } else if (!is_match || behavior != SplitBehavior::removed) {
      ranges.push_back(range);
    }
    previous_is_match = is_match;
  };

  std::size_t covered = 0;
  for (const Range match : pattern.find_all(word.text)) {
    if (covered < match.begin) add({covered, match.begin}, invert);
    add(match, !invert);
    covered = match.end;
  }
  if (covered < word.text.size()) add({covered, word.text.size()}, invert);

  for (const auto [begin, end] : ranges) {
    if (begin < end)
      words.push_back({word.text.substr(begin, end - begin), word.starts_prompt && begin == 0});
  }
}

}  // namespace

std::vector<Word> split_into_words(Word text, const std::vector<PreTokenizer>& steps) {
  std::vector<Word> words;
  words.push_back(std::move(text));
  for (const PreTokenizer& step : steps) {
    for (const Word& word : std::exchange(words, {})) step(word, words);
  }
  return words;
}

PreTokenizer split_pre_tokenizer(Pattern pattern, SplitBehavior behavior, bool invert) {
  return [pattern = std::move(pattern), behavior, invert](const Word& word, std::vector<Word>& words) {
    split(word, pattern, behavior, invert, words);
  };
}

PreTokenizer digits_pre_tokenizer(bool individual_digits) {
  return split_pre_tokenizer(Pattern::regex(R"(\p{N})"),
                             individual_digits ? SplitBehavior::isolated : SplitBehavior::contiguous);
}

PreTokenizer punctuation_pre_tokenizer(SplitBehavior behavior) {
  // ASCII's symbols count as punctuation too.
  return split_pre_tokenizer(Pattern::regex(R"([\p{P}$+<=>^`|~])"), behavior);
}

PreTokenizer byte_level_pre_tokenizer(bool add_prefix_space, bool use_regex) {
  std::optional<Pattern> pattern;
  if (use_regex) pattern = Pattern::regex(kGpt2Pattern);
  return [pattern, add_prefix_space](Word word, std::vector<Word>& words) {
    if (add_prefix_space && !word.text.starts_with(' ')) word.text.insert(0, 1, ' ');
    const std::size_t first = words.size();
    if (pattern) {
      split(word, *pattern, SplitBehavior::isolated, false, words);
    } else {
      words.push_back(std::move(word));
    }
    for (std::size_t i = first; i < words.size(); ++i) words[i].text = to_byte_alphabet(words[i].text);
  };
}

PreTokenizer metaspace_pre_tokenizer(std::string mark, PrependScheme scheme, bool split_at_marks) {
  return [pattern = Pattern::exact(mark), mark, scheme, split_at_marks](const Word& word,
                                                                        std::vector<Word>& words) {
    Word marked{"", word.starts_prompt};
    for (const char byte : word.text)
      marked.text += byte == ' ' ? std::string_view(mark) : std::string_view(&byte, 1);
    const bool wants_mark =
        scheme == PrependScheme::always || (scheme == PrependScheme::first && word.starts_prompt);
    if (wants_mark && !marked.text.starts_with(mark)) marked.text.insert(0, mark);
    if (split_at_marks) {
      split(marked, pattern, SplitBehavior::merged_with_next, false, words);
    } else {
      words.push_back(std::move(marked));
    }
  };
}

}  // namespace fovea::bpe
