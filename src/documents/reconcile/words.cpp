#include "documents/reconcile/words.h"

#include <utf8proc.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/utf8.h"
#include "documents/concerns.h"
#include "documents/markup/text.h"
#include "documents/scan/boxes.h"

namespace fovea::documents::reconcile {
namespace {

bool is_outside_words(char32_t code) {
  return !is_in_word(code);
}

/// What LaTeX prints in letters and digits.
std::string without_commands(std::string_view latex) {
  std::string printed;
  for (std::size_t at = 0; at < latex.size();) {
    if (latex[at] != '\\') printed += latex[at];
    at = latex[at] == '\\' ? markup::skip(latex, at + 1, markup::is_letter) : at + 1;
  }
  return printed;
}

void add_words(Text& text, int block, bool is_code, std::vector<ModelWord>& words) {
  for (Span& span : text) {
    if (span.style == Span::Style::maths) {
      words.push_back({key_of(without_commands(span.text)), span.text, block});
      continue;
    }
    for (const std::string_view word : split_words(span.text))
      words.push_back(
          {key_of(word), word, block, is_code || span.style == Span::Style::code ? nullptr : &span});
  }
}

/// Each gets its share of the box.
void add_parts(const SeenWord& seen, std::vector<SecondWord>& words) {
  const float step = width_of(seen.box) / static_cast<float>(count_characters(seen.text));
  SecondWord part{seen};
  part.box.bottom_right.x = seen.box.top_left.x;
  for (const std::string_view text : split_words(seen.text)) {
    part.text = text;
    part.key = key_of(text);
    part.box.top_left.x = part.box.bottom_right.x;
    part.box.bottom_right.x += step * static_cast<float>(count_characters(text));
    words.push_back(part);
    part.follows_space = false;
  }
}

bool ends_in_hyphen(const SecondWord& word) {
  return !word.key.empty() && word.text.ends_with(std::string(core_of(word.text)) + '-');
}

/// The first word of the line below word `last`, which starts at `left`, if that is in lower case. It is
/// found by its place, since Tesseract can take a column in several parts.
SecondWord* second_half_of(std::vector<SecondWord>& words, std::size_t last, float left) {
  const Box& end = words[last].box;
  SecondWord* below = nullptr;
  for (std::size_t i = 1; i < words.size(); ++i) {
    const Box& start = words[i].box;
    const float drop = (middle_of(start).y - middle_of(end).y) / std::max(height_of(start), height_of(end));
    const bool is_next = i == last + 1 && words[i].paragraph == words[last].paragraph;
    const bool is_below = drop > 0.6F && drop < 2.5F && start.top_left.x < end.bottom_right.x &&
                          start.top_left.x > left - (end.bottom_right.x - left) / 8;
    if (words[i].line != words[i - 1].line && !words[i].key.empty() && (is_next || is_below) &&
        (below == nullptr || start.top_left.y < below->box.top_left.y))
      below = &words[i];
  }
  if (below == nullptr) return nullptr;
  const auto letter = static_cast<utf8proc_int32_t>(character_at(below->text, 0).code);
  return utf8proc_category(letter) == UTF8PROC_CATEGORY_LL ? below : nullptr;
}

/// Tesseract gives the syllables of a Korean word one by one.
bool continues_word(const SecondWord& first, const SecondWord& second) {
  return first.line == second.line && !second.follows_space &&
         split_words(first.text + second.text).size() == 1;
}

bool is_speck(const SecondWord& word) {
  return word.confidence < 0.5F && word.key.size() <= 2 && std::ranges::none_of(word.key, [](char32_t code) {
           return code > 0x7F || markup::is_digit(static_cast<char>(code));
         });
}

/// The hyphen stays between two words that make no word without it.
void join_halves(SecondWord& first, SecondWord& second, const Dictionary& knows) {
  const std::string head(core_of(first.text)), tail(core_of(second.text));
  if (knows(head + tail) || !knows(head) || !knows(tail)) first.text.pop_back();
  first.text += second.text;
  first.key += std::exchange(second.key, {});
  first.confidence = std::min(first.confidence, second.confidence);
  first.second_half = second.box;
}

void join_broken_words(std::vector<SecondWord>& words, const Dictionary& knows) {
  float left = 0;
  for (std::size_t i = 0; i + 1 < words.size(); ++i) {
    if (i == 0 || words[i].line != words[i - 1].line) left = words[i].box.top_left.x;
    if (words[i].line == words[i + 1].line || !ends_in_hyphen(words[i])) continue;
    if (SecondWord* second = second_half_of(words, i, left)) join_halves(words[i], *second, knows);
  }
}

}  // namespace

bool is_ideograph_or_kana(char32_t code) {
  return (code >= 0x3040 && code <= 0x30FF) || (code >= 0x3400 && code <= 0x9FFF) ||
         (code >= 0xF900 && code <= 0xFAFF) || (code >= 0x20000 && code <= 0x3FFFF);
}

Key key_of(std::string_view text) {
  Key key;
  for (const std::string& word : words_of(text)) {
    for (std::size_t at = 0; at < word.size(); at += character_at(word, at).size)
      key += character_at(word, at).code;
  }
  return key;
}

float similarity(const Key& a, const Key& b) {
  constexpr std::size_t kLongestWord = 100;
  const std::size_t longer = std::max(a.size(), b.size());
  if (a == b) return 1;
  if (longer > kLongestWord) return 0;
  std::vector<int> distances(b.size() + 1);
  std::iota(distances.begin(), distances.end(), 0);
  for (const char32_t letter : a) {
    int diagonal = distances[0]++;
    for (std::size_t i = 1; i <= b.size(); ++i) {
      const int best = std::min({diagonal + (letter != b[i - 1]), distances[i] + 1, distances[i - 1] + 1});
      diagonal = std::exchange(distances[i], best);
    }
  }
  return 1 - static_cast<float>(distances.back()) / static_cast<float>(longer);
}

std::vector<std::string_view> split_words(std::string_view text) {
  std::vector<std::string_view> words;
  bool is_open = false, follows_ideograph = false;
  for (std::size_t at = 0; at < text.size();) {
    const auto [code, size, status] = character_at(text, at);
    const bool stands_alone = is_ideograph_or_kana(code);
    if (is_white_space(code)) {
      is_open = false;
    } else if (is_open && !stands_alone && !(follows_ideograph && is_in_word(code))) {
      words.back() = {words.back().data(), words.back().size() + size};
    } else {
      words.push_back(text.substr(at, size));
      is_open = true;
      follows_ideograph = stands_alone;
    }
    at += size;
  }
  return words;
}

std::string_view core_of(std::string_view word) {
  word.remove_prefix(skip_forward(word, 0, is_outside_words));
  return word.substr(0, skip_backward(word, word.size(), is_outside_words));
}

std::vector<ModelWord> model_words(std::vector<Block>& blocks) {
  std::vector<ModelWord> words;
  for (int index = 0; Block & block : blocks) {
    if (block.kind == BlockKind::list_item) words.push_back({key_of(block.label), block.label, index});
    add_words(block.text, index, block.kind == BlockKind::code, words);
    for (Cell& cell : block.cells) add_words(cell.text, index, false, words);
    ++index;
  }
  std::erase_if(words, [](const ModelWord& word) { return word.key.empty(); });
  return words;
}

std::vector<SecondWord> second_words(const std::vector<SeenWord>& seen, const Dictionary& knows) {
  constexpr float kSureOfPunctuation = 0.7F;
  std::vector<SecondWord> parts, words;
  for (const SeenWord& word : seen) add_parts(word, parts);
  for (const SecondWord& part : parts) {
    SecondWord* last = words.empty() ? nullptr : &words.back();
    const bool is_on_line = last != nullptr && last->line == part.line;
    const char* space = part.follows_space ? " " : "";
    if (last != nullptr && continues_word(*last, part)) {
      last->text += part.text;
      last->key += part.key;
      last->box = united(last->box, part.box);
      last->confidence = (last->confidence + part.confidence) / 2;
    } else if (is_speck(part)) {
      continue;
    } else if (part.key.empty()) {
      // Rules and specks are read as these.
      if (part.confidence < kSureOfPunctuation || part.text.find_first_not_of("|_~=") == std::string::npos)
        continue;
      is_on_line ? void(last->text += space + part.text) : words.push_back(part);
    } else if (is_on_line && last->key.empty()) {
      const std::string text = last->text + space + part.text;
      (*last = part).text = text;
      last->follows_space = true;
    } else {
      words.push_back(part);
    }
  }
  join_broken_words(words, knows);
  std::erase_if(words, [](const SecondWord& word) { return word.key.empty(); });
  return words;
}

}  // namespace fovea::documents::reconcile
