#include "documents/layer/lines.h"

#include <cmath>

#include "documents/markup/text.h"
#include "documents/markup/typography.h"
#include "documents/tidy/letters.h"

namespace fovea::documents::layer {
namespace {

float gap_in_ems(const Word& left, const Word& right) {
  return (right.area.left - left.area.right) / std::min(left.size, right.size);
}

bool has_rule_between(const Word& left, const Word& right, const Sheet& sheet) {
  const float reach = 0.2F * left.size;
  return std::ranges::any_of(
      rules_between(sheet.down, left.area.right - reach, right.area.left + reach),
      [&](const Rule& rule) { return rule.spans(left.area.top) && rule.spans(left.baseline); });
}

bool is_currency_sign(const Word& word) {
  return count_characters(word.text) == 1 &&
         letters::properties(letters::first_of(word.text)).category == UTF8PROC_CATEGORY_SC;
}

/// Whether the last of `phrase` means nothing without `next`.
bool leads_on(const Words& phrase, const Word& next) {
  const Word& last = *phrase.back();
  const float gap = gap_in_ems(last, next);
  const bool is_number = letters::count_in(next.text, letters::is_letter) == 0;
  if (phrase.size() > 1) return false;
  if (is_currency_sign(last)) return is_number && gap < 8;
  // An equation's number at the end of one column is no marker for the next.
  const bool is_bullet = count_characters(last.text) == 1;
  return is_marker(last) && gap < 3 && !is_number && (is_bullet || std::abs(next.order - last.order) <= 3);
}

}  // namespace

float Line::share(bool Word::*trait) const {
  std::size_t with = 0, all = 0;
  for (const Word* word : words) {
    all += word->text.size();
    with += word->*trait ? word->text.size() : 0;
  }
  return static_cast<float>(with) / static_cast<float>(std::max<std::size_t>(all, 1));
}

Words all_words(const Sheet& sheet) {
  Words words;
  for (const Word& word : sheet.words) words.push_back(&word);
  return words;
}

Area area_of(const Words& words) {
  Area area;
  for (const Word* word : words) area.add(word->area);
  return area;
}

Line line_of(Words words) {
  // The size and the baseline are those of the middle letter by size.
  std::ranges::stable_sort(words, {}, &Word::size);
  std::ptrdiff_t rest = 0;
  for (const Word* word : words) rest += std::ssize(word->text);
  const Word& usual = **std::ranges::find_if(
      words, [&](const Word* word) { return (rest -= 2 * std::ssize(word->text)) <= 0; });
  std::ranges::sort(words, {}, [](const Word* word) { return std::pair(word->area.left, word->order); });
  const Area area = area_of(words);
  return {std::move(words), area, usual.baseline, usual.size};
}

std::vector<Line> lines_of(Words words) {
  std::ranges::sort(words, {}, [](const Word* word) { return std::pair(word->baseline, word->order); });
  std::vector<Line> lines;
  for (auto first = words.begin(); first != words.end();) {
    // Measured from the longest word so far, since a bullet or a sign may stand off the line.
    const Word* anchor = *first;
    const auto end = std::find_if(first + 1, words.end(), [&](const Word* word) {
      if (word->baseline - anchor->baseline > 0.45F * std::min(word->size, anchor->size)) return true;
      if (anchor->text.size() <= 3 && word->text.size() > anchor->text.size()) anchor = word;
      return false;
    });
    lines.push_back(line_of({std::exchange(first, end), end}));
  }
  return lines;
}

std::vector<Line> phrases_of(const Line& line, const Sheet& sheet, float ems) {
  std::vector<Line> phrases;
  Words open;
  float reach = -kFar;
  // An entry in a table of contents is one phrase, with its number.
  const auto leader = std::ranges::find_if(line.words, &Word::has_leader);
  const float entry_end = leader != line.words.end() ? (*leader)->area.right : -kFar;
  for (const Word* word : line.words) {
    if (!open.empty()) {
      const Word& last = *open.back();
      const float widest = ems + (last.is_monospaced || word->is_monospaced ? 0.4F : 0);
      const bool is_far = word->area.left - reach > widest * std::max(last.size, word->size);
      const bool is_numbered =
          open.size() <= 2 && word->area.left < entry_end && gap_in_ems(last, *word) < 3 && phrases.empty();
      if ((is_far && !is_numbered && !leads_on(open, *word)) || last.has_leader ||
          has_rule_between(last, *word, sheet))
        phrases.push_back(line_of(std::exchange(open, {})));
    }
    open.push_back(word);
    reach = std::max(reach, word->area.right);
  }
  phrases.push_back(line_of(std::move(open)));
  return phrases;
}

bool is_spaced(const Word& left, const Word& right) {
  const float gap = gap_in_ems(left, right);
  const bool is_next = std::abs(left.order - right.order) <= 2;
  if (left.is_sideways || right.is_sideways) return true;
  if (left.script != Script::none && right.script != Script::none && gap < 0) return false;
  if (is_next && (left.order < right.order ? left : right).ends_in_space && gap > 0.04F) return true;
  if (gap < -0.5F) return true;
  if (letters::is_unspaced(letters::last_of(left.text)) &&
      letters::is_unspaced(letters::first_of(right.text)))
    return gap > 0.6F;
  // What the file draws at another time, such as a field's value, joins a word only if it fits exactly.
  return is_next ? gap > 0.12F : std::abs(gap) > 0.05F;
}

bool is_marker(const Word& word) {
  if (word.script != Script::none) return false;
  if (count_characters(word.text) == 1 && letters::is_one_of(letters::first_of(word.text), U"\uFFFD☐☒☑✓✔"))
    return true;
  const std::string item = word.text + " x";
  const markup::MarkedItem marked = markup::split_marker(item);
  const bool is_decimal = markup::is_digit(word.text.front());  // "7." has a number instead
  return (marked.has_own_marker && !is_decimal &&
          (marked.text.size() == item.size() || trimmed(marked.text) == "x")) ||
         !marked.number.empty();
}

int count_words(const Words& words) {
  int count = 0;
  for (const Word* word : words) {
    const int unspaced = letters::count_in(word->text, letters::is_unspaced);
    count += unspaced > 0                                                               ? unspaced
             : letters::count_in(word->text, letters::is_letter) > 1 && !word->is_maths ? 2
                                                                                        : 0;
  }
  return count / 2;
}

}  // namespace fovea::documents::layer
