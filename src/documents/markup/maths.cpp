#include "documents/markup/maths.h"

#include "documents/markup/text.h"

namespace fovea::documents::markup {

bool is_surely_latex(std::string_view text) {
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char next = char_at(text, at + 1);
    if (text[at] == '\\' ? is_letter(next) : is_among(text[at], "_^") && is_among(next, "{ ")) return true;
  }
  return false;
}

std::optional<Maths> MathsFinder::starting_at(std::size_t at) {
  const std::string_view opener = text_.substr(at, 2);
  if (opener == "$$") return between_pairs(at, two_dollars_, true);
  if (opener.starts_with('$')) return between_dollars(at);
  if (delimiters_ == Delimiters::dollars) return std::nullopt;
  if (opener == "\\[") return between_pairs(at, square_, true);
  if (opener == "\\(") return between_pairs(at, round_, false);
  return std::nullopt;
}

std::size_t MathsFinder::after(std::size_t at) const {
  const std::string_view pair = text_.substr(at, 2);
  return at + (pair == "$$" || pair == "\\$" || pair == "\\\\" ? 2 : 1);
}

std::size_t MathsFinder::find(CachedSearch& search, std::size_t from) {
  if (search.found < from) search.found = text_.find(search.wanted, from);
  return search.found;
}

std::optional<Maths> MathsFinder::between_pairs(std::size_t at, CachedSearch& closer, bool is_display) {
  const std::size_t end = find(closer, at + 2);
  if (end == kNowhere) return std::nullopt;
  const bool stands_alone = is_display && char_at(text_, at - 1) == '\n' && char_at(text_, end + 2) == '\n';
  if (!stands_alone && find(blank_line_, at + 2) < end) return std::nullopt;
  // Markdown escapes a citation as \[1\].
  const bool is_citation = text_[at + 1] == '[' && skip(text_, at + 2, is_alphanumeric) == end;
  if (is_citation && !stands_alone) return std::nullopt;
  const std::string_view latex = trimmed(text_.substr(at + 2, end - at - 2));
  if (latex.empty()) return std::nullopt;
  return Maths{text_.substr(at, end + 2 - at), latex, is_display};
}

std::optional<Maths> MathsFinder::between_dollars(std::size_t at) const {
  std::size_t end = at + 1;
  while (!is_among(char_at(text_, end), "$\n")) end = text_[end] == '\\' ? after(end) : end + 1;
  if (char_at(text_, end) != '$') return std::nullopt;

  const std::string_view inside = text_.substr(at + 1, end - at - 1);
  const bool is_padded = is_space(inside.front());
  if (is_padded != is_space(inside.back())) return std::nullopt;  // $5 and $6
  const bool is_beside_amount = is_digit(inside.front()) || is_digit(char_at(text_, at - 1));
  const bool is_words = contains(inside, " ") && inside.find_first_of("\\^_{=") == kNowhere;
  if (is_beside_amount && is_words) return std::nullopt;  // $6, or 5$/kg and 6$/kg
  const char next = char_at(text_, end + 1);
  // As in $5-$6, $HOME/$USER and $5 a m$^{2}$.
  const bool may_open_another =
      is_alphanumeric(next) || next == '{' || is_surely_latex(text_.substr(end + 1, 2));
  const bool is_one_letter = inside.size() == 1 && is_letter(inside.front());
  if ((is_padded || may_open_another) && !is_one_letter && !is_surely_latex(inside)) return std::nullopt;
  return Maths{text_.substr(at, end + 1 - at), trimmed(inside), false};
}

Text with_maths(std::string_view text, Delimiters delimiters) {
  Text spans;
  MathsFinder finder(text, delimiters);
  std::size_t taken = 0;
  for (std::size_t at = 0; at < text.size();) {
    if (const std::optional<Maths> maths = finder.starting_at(at)) {
      append(spans, text.substr(taken, at - taken));
      append(spans, maths->latex, Span::Style::maths);
      taken = at += maths->source.size();
    } else {
      at = finder.after(at);
    }
  }
  append(spans, text.substr(taken));
  trim(spans);
  return spans;
}

std::string_view bare_latex(std::string_view formula) {
  formula = trimmed(formula);
  const std::optional<Maths> maths = MathsFinder(formula, Delimiters::dollars_and_brackets).starting_at(0);
  return maths && maths->source.size() == formula.size() ? maths->latex : formula;
}

}  // namespace fovea::documents::markup
