#include "documents/markup/typography.h"

#include <utf8proc.h>

#include <algorithm>
#include <utility>

#include "base/utf8.h"
#include "documents/markup/maths.h"
#include "documents/markup/text.h"

namespace fovea::documents::markup {
namespace {

constexpr std::string_view kBullets[] = {"·", "•", "◦", "∙", "‣", "⁃", "▪",     "▫",
                                         "■", "●", "○", "◆", "►", "➢", "\uF0B7"};
/// These are bullets only before a space: "-5" and "*.txt" have none.
constexpr std::string_view kDashes[] = {"-", "*", "+", "–", "—"};

constexpr std::size_t kLongestItemNumber = 3;  // in digits; "1984. " starts a sentence
constexpr int kFewestLeaderDots = 4;

/// Such as "b.", "(iv)", "[12]" or "2.1".
bool is_enumerator(std::string_view word) {
  if (word.size() < 2 || word.size() > 8) return false;
  if (word.front() == '[') return word.back() == ']';
  if (is_digit(word.front())) return word.find_first_not_of("0123456789.") == kNowhere && contains(word, ".");
  if (!is_among(word.back(), ".)")) return false;
  word.remove_suffix(1);
  if (word.front() == '(') word.remove_prefix(1);
  return word.size() == 1 || word.find_first_not_of("ivxIVX") == kNowhere;
}

/// The digits of "7.", "7)" or "(7)".
std::string_view item_number(std::string_view word) {
  if (word.starts_with('(') && word.ends_with(')')) word.remove_prefix(1);
  const std::size_t digits = skip(word, 0, is_digit);
  const bool is_number =
      digits <= kLongestItemNumber && digits + 1 == word.size() && is_among(word.back(), ".)");
  return word.substr(0, is_number ? digits : 0);
}

/// Whether nothing but a new sentence follows. Any other lone dot may be a folder, as in "find . -name".
bool follows_full_stop(std::string_view rest) {
  if (rest.empty()) return true;
  rest.remove_prefix(skip(rest, 0, is_space));
  return !rest.empty() && utf8proc_category(character_at(rest, 0).code) == UTF8PROC_CATEGORY_LU;
}

bool is_stray_space(std::string_view text, std::size_t at) {
  if (text[at] != ' ' || at + 1 == text.size()) return false;
  const char before = at == 0 ? 'x' : text[at - 1];  // the text may go on from a formula
  const char mark = text[at + 1];
  if (is_space(before) || is_space(mark)) return false;
  if (before == '(' || mark == ')') return true;
  const char after = char_at(text, at + 2);
  if (mark == '.') return before != '.' && is_space(after) && follows_full_stop(text.substr(at + 2));
  return is_among(mark, ",;") && (is_space(after) || after == ')');
}

}  // namespace

std::optional<int> numbering_depth(std::string_view heading) {
  heading = trimmed(heading);
  std::size_t at = 0;
  int depth = 0;
  if (is_letter(char_at(heading, 0)) && char_at(heading, 1) == '.' && is_digit(char_at(heading, 2))) {
    at = 2;
    depth = 1;
  }
  while (is_digit(char_at(heading, at))) {
    const std::size_t end = skip(heading, at, is_digit);
    if (end - at > 2) return std::nullopt;  // a year or an amount
    ++depth;
    at = end + (char_at(heading, end) == '.' ? 1 : 0);
  }
  if (depth == 0 || !is_space(char_at(heading, at))) return std::nullopt;
  return depth;
}

MarkedItem split_marker(std::string_view item) {
  item = trimmed(item);
  for (const std::string_view bullet : kBullets) {
    if (item.starts_with(bullet)) return {.text = item.substr(bullet.size()), .has_own_marker = true};
  }
  const std::string_view word = item.substr(0, item.find_first_of(kSpaces));
  const std::string_view rest = item.substr(word.size());
  const bool is_sign = (word == "-" || word == "+") && is_digit(char_at(trimmed(rest), 0));
  if (rest.empty() || is_sign) return {.text = item};
  if (std::ranges::count(kDashes, word) > 0) return {.text = rest, .has_own_marker = true};
  if (const std::string_view number = item_number(word); !number.empty()) return {rest, number};
  return {.text = item, .has_own_marker = is_enumerator(word)};
}

Text tidy_prose(std::string_view prose) {
  Text text = with_maths(prose, Delimiters::dollars);
  for (Span& span : text) {
    if (span.style != Span::Style::plain) continue;
    const std::string loose = std::exchange(span.text, {});
    for (std::size_t at = 0; at < loose.size(); ++at) {
      if (!is_stray_space(loose, at)) span.text += loose[at];
    }
  }
  return text;
}

std::string without_leaders(std::string_view cell) {
  cell = trimmed(cell);
  std::string tidy;
  for (std::size_t at = 0; at < cell.size();) {
    const std::size_t end = std::max(at + 1, skip(cell, at, [](char c) { return c == '.' || c == ' '; }));
    const std::string_view run = cell.substr(at, end - at);
    if (std::ranges::count(run, '.') < kFewestLeaderDots) {
      tidy += run;
    } else if ((at == 0) == (end == cell.size())) {
      tidy += " … ";
    }
    at = end;
  }
  return tidy;
}

}  // namespace fovea::documents::markup
