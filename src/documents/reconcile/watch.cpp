#include "documents/reconcile/watch.h"

#include <algorithm>

#include "documents/markup/text.h"
#include "documents/reconcile/steps.h"
#include "documents/scan/boxes.h"

namespace fovea::documents::reconcile {

AnswerWatch::AnswerWatch(const Evidence& evidence, const Box& frame)
    : checks_foreign_words_(evidence.has_foreign_words) {
  constexpr float kLettersPerHeight = 3, kSpareLetters = 250;
  const auto room_in = [&](const std::vector<Box>& marks) {
    float heights = 0;
    for (const Box& mark : marks)
      heights += holds(frame, middle_of(mark))
                     ? width_of(mark) / std::max(height_of(mark), evidence.ink.letter_height)
                     : 0;
    return kLettersPerHeight * heights * evidence.ink.aspect;
  };
  float seen = 0;
  std::vector<Box> read;
  for (const SecondWord& word : evidence.words) {
    if (!holds(frame, middle_of(word.box))) continue;
    ++unused_[word.key];
    seen += static_cast<float>(word.key.size());
    if (word.confidence >= kLikely) read.push_back(word.box);
  }
  most_unconfirmed_ = room_in(marks_outside(evidence.ink, read)) + kSpareLetters;
  most_letters_ = 1.5F * std::max(seen, room_in(evidence.ink.marks)) + kSpareLetters;
}

void AnswerWatch::add_word(const Key& key) {
  // A short word may be there by chance, as when the model counts.
  const bool is_telling = key.size() >= 3 || is_foreign(key);
  const auto letters = static_cast<float>(key.size());
  letters_ += letters;
  if (is_foreign(key) && !checks_foreign_words_) {
    unconfirmed_ /= 2;
  } else if (--unused_[key] < 0) {
    unconfirmed_ += letters;
  } else if (is_telling) {
    unconfirmed_ /= 2;
  }
}

bool AnswerWatch::has_strayed(std::string_view token) {
  constexpr float kLettersPerTag = 1.5F;
  constexpr std::size_t kLongestWord = 120;
  for (const char byte : token) {
    if (markup::is_space(byte) || byte == '<' || byte == '\\' || word_.size() >= kLongestWord) {
      // LaTeX spells its symbols out.
      if (word_.starts_with('\\')) word_.erase(0, markup::skip(word_, 1, markup::is_letter));
      if (word_.starts_with("![")) {
        // A picture's description and a chart's values are not printed on the page.
        is_in_picture_ = (word_.starts_with("![image](") || word_.starts_with("![chart](")) &&
                         markup::is_digit(markup::char_at(word_, word_.find('(') + 1));
        unconfirmed_ += 4 * kLettersPerTag;
      } else if (!word_.starts_with('<') && !is_in_picture_) {
        for (const std::string_view word : split_words(word_)) add_word(key_of(word));
      }
      word_.clear();
    }
    word_ += markup::is_space(byte) ? "" : std::string(1, byte);
    if (byte != '>' || !word_.starts_with('<')) continue;
    // Boxes take most of the time of an answer that lists invented scraps.
    unconfirmed_ += word_.find_first_of(markup::kDigits) != markup::kNowhere ? kLettersPerTag : 0;
    word_.clear();
  }
  return letters_ > most_letters_ || unconfirmed_ > most_unconfirmed_;
}

}  // namespace fovea::documents::reconcile
