#include "tokenizer/bpe/pre_tokenizer.h"

#include <optional>
#include <utility>

#include "tokenizer/bpe/byte_alphabet.h"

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

/// Takes the matches and the gaps between them in order, and passes on words as they become whole.
class SplitJoiner {
 public:
  SplitJoiner(const PreToken& word, SplitBehavior behavior, const PreTokenSink& sink)
      : word_(word), behavior_(behavior), sink_(sink) {}

  void add(Range range, bool is_match) {
    if (pending_ && joins_previous(behavior_, previous_is_match_, is_match)) {
      pending_->end = range.end;
    } else if (!is_match || behavior_ != SplitBehavior::removed) {
      flush();
      pending_ = range;
    }
    previous_is_match_ = is_match;
  }

  void flush() {
    const auto [begin, end] = std::exchange(pending_, std::nullopt).value_or(Range{0, 0});
    if (begin < end) sink_({word_.text.substr(begin, end - begin), word_.starts_prompt && begin == 0});
  }

 private:
  const PreToken& word_;
  SplitBehavior behavior_;
  const PreTokenSink& sink_;
  std::optional<Range> pending_;
  bool previous_is_match_ = false;
};

void split(const PreToken& word, const Pattern& pattern, SplitBehavior behavior, bool invert,
           const PreTokenSink& sink) {
  SplitJoiner joiner(word, behavior, sink);
  std::size_t covered = 0;
  pattern.for_each_match(word.text, [&](Range match) {
    if (covered < match.begin) joiner.add({covered, match.begin}, invert);
    joiner.add(match, !invert);
    covered = match.end;
  });
  if (covered < word.text.size()) joiner.add({covered, word.text.size()}, invert);
  joiner.flush();
}

}  // namespace

void for_each_word(const PreToken& text, std::span<const PreTokenizer> steps, const PreTokenSink& sink) {
  if (steps.empty()) return sink(text);
  steps.front()(text, [&](const PreToken& word) { for_each_word(word, steps.subspan(1), sink); });
}

PreTokenizer split_pre_tokenizer(Pattern pattern, SplitBehavior behavior, bool invert) {
  return [pattern = std::move(pattern), behavior, invert](const PreToken& word, const PreTokenSink& sink) {
    split(word, pattern, behavior, invert, sink);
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
  return [pattern, add_prefix_space](const PreToken& given, const PreTokenSink& sink) {
    PreToken word = given;
    if (add_prefix_space && !word.text.starts_with(' ')) word.text.insert(0, 1, ' ');
    const PreTokenSink rewrite = [&](const PreToken& part) {
      sink({to_byte_alphabet(part.text), part.starts_prompt});
    };
    if (pattern) {
      split(word, *pattern, SplitBehavior::isolated, false, rewrite);
    } else {
      rewrite(word);
    }
  };
}

PreTokenizer metaspace_pre_tokenizer(std::string mark, PrependScheme scheme, bool split_at_marks) {
  return [pattern = Pattern::exact(mark), mark, scheme, split_at_marks](const PreToken& word,
                                                                        const PreTokenSink& sink) {
    PreToken marked{"", word.starts_prompt};
    for (const char byte : word.text)
      marked.text += byte == ' ' ? std::string_view(mark) : std::string_view(&byte, 1);
    const bool wants_mark =
        scheme == PrependScheme::always || (scheme == PrependScheme::first && word.starts_prompt);
    if (wants_mark && !marked.text.starts_with(mark)) marked.text.insert(0, mark);
    if (split_at_marks) {
      split(marked, pattern, SplitBehavior::merged_with_next, false, sink);
    } else {
      sink(marked);
    }
  };
}

}  // namespace fovea::bpe
