#include "documents/output/layout.h"

#include <utf8proc.h>

#include <algorithm>

#include "base/utf8.h"
#include "documents/markup/text.h"

namespace fovea::documents::output {
namespace {

using markup::char_at;
using markup::contains;
using markup::is_alphanumeric;
using markup::is_among;
using markup::is_space;
using markup::kNowhere;
using markup::skip;
using Style = Span::Style;

bool is_stressed(Style style) {
  return style == Style::emphasis || style == Style::strong;
}

/// Printable spans, with white space only in plain ones and within the others.
Text normalised(const Text& text, InlineContext context) {
  Text spans;
  for (const Span& span : text) {
    std::string words = markup::printable(span.text);
    if (context != InlineContext::paragraph || span.style != Style::plain)
      std::ranges::replace(words, '\n', ' ');
    // Readers disagree about a pipe in code in a table.
    const bool is_unsafe =
        context == InlineContext::cell && span.style == Style::code && contains(words, "|");
    const std::string_view core = trimmed(words);
    const std::size_t start = core.data() - words.data();
    markup::append(spans, words.substr(0, start));
    markup::append(spans, core, is_unsafe ? Style::plain : span.style);
    markup::append(spans, words.substr(start + core.size()));
  }
  markup::trim(spans);
  return spans;
}

/// Whether asterisks take effect between the character `code` inside them and the one `outside`.
bool can_flank(char32_t code, char outside) {
  const char category = *utf8proc_category_string(code);
  if (is_among(category, "LN")) return true;
  // GitHub looks past tildes.
  return category != 'Z' && code != '~' && outside != '~' &&
         (is_space(outside) || markup::is_punctuation(outside));
}

/// Makes plain any emphasis whose asterisks would show, as in **a.**b.
Text with_possible_stress(const Text& text) {
  Text spans;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const Span& span = text[i];
    const char before = spans.empty() ? ' ' : spans.back().text.back();
    const char after = i + 1 == text.size() ? ' ' : text[i + 1].text.front();
    const char32_t last = character_at(span.text, previous_character(span.text, span.text.size())).code;
    const bool is_possible = can_flank(character_at(span.text, 0).code, before) && can_flank(last, after) &&
                             (spans.empty() || !is_stressed(spans.back().style));
    markup::append(spans, span.text, is_stressed(span.style) && !is_possible ? Style::plain : span.style);
  }
  return spans;
}

/// Escapes the spans of one text. Some characters are markup only if it holds their partners.
class Escaper {
 public:
  Escaper(const Text& text, InlineContext context) : is_cell_(context == InlineContext::cell) {
    const std::string all = markup::joined(text);
    const bool has_stress = std::ranges::any_of(text, is_stressed, &Span::style);
    for (const char mark : {'*', '_', '~'}) {
      if (std::ranges::count(all, mark) > 1 || (mark == '*' && has_stress)) paired_ += mark;
    }
    may_link_ = contains(all, "](");
    has_maths_ = std::ranges::count(text, Style::maths, &Span::style) > 0;
    has_tag_end_ = contains(all, ">");
  }

  std::string operator()(std::string_view text, bool is_followed) const {
    std::string escaped;
    for (std::size_t start = 0; start < text.size();) {
      const std::size_t end = std::min(text.find_first_of(markup::kSpaces, start), text.size() - 1) + 1;
      std::string word;
      for (std::size_t at = start; at < end; ++at) {
        if (is_markup(text, at)) word += '\\';
        word += text[at];
      }
      // GFM links a bare address up to the next space, and would swallow the escapes and markup in it.
      if (word.size() > end - start || (is_followed && !is_space(word.back()))) {
        word = replaced(replaced(word, "://", "\\://"), "www.", "www\\.");
      }
      escaped += word;
      start = end;
    }
    return escaped;
  }

 private:
  bool is_markup(std::string_view text, std::size_t at) const {
    // Beyond a span there may be another's delimiter.
    const char before = at == 0 ? '*' : text[at - 1];
    const char after = at + 1 == text.size() ? '*' : text[at + 1];
    switch (text[at]) {
      case '`':
      case '$':
        return true;
      case '\\':
        return markup::is_punctuation(after) || after == '\n';
      case '_':
        if (is_alphanumeric(before) && is_alphanumeric(after)) return false;
        [[fallthrough]];
      case '*':
      case '~':
        return is_among(text[at], paired_) && !(is_space(before) && is_space(after));
      case '[':
        return may_link_ || after == '^';  // a footnote
      case ']':
        return has_maths_ && after == '(';  // a formula's [ cannot be escaped
      case '<':
        return markup::is_letter(after) || is_among(after, "/!?") || (has_tag_end_ && !is_space(after));
      case '&':
        return char_at(text, skip(text, at + (after == '#' ? 2 : 1), is_alphanumeric)) == ';';
      case '|':
        return is_cell_;
      default:
        return false;
    }
  }

  bool is_cell_;
  std::string paired_;
  bool may_link_ = false;
  bool has_maths_ = false;
  bool has_tag_end_ = false;
};

std::string code_span(const std::string& code) {
  const std::string fence = fence_for(code, 1);
  const std::string padding = code.front() == '`' || code.back() == '`' ? " " : "";
  return fence + padding + code + padding + fence;
}

/// Where a backslash keeps a line from starting a block or underlining the line before.
std::size_t block_mark(std::string_view line) {
  const auto ends_word = [&](std::size_t at) { return is_space(char_at(line, at)); };
  const char first = line.front();
  if (first == '>' || line.find_first_not_of("-=_*:| \t") == kNowhere) return 0;
  if (is_among(first, "-+*") && ends_word(1)) return 0;
  if (first == '#' && ends_word(line.find_first_not_of('#'))) return 0;
  if (first == '[' && is_among(char_at(line, 1), " \txX") && char_at(line, 2) == ']') return 0;
  const std::size_t digits = skip(line, 0, markup::is_digit);
  return digits > 0 && is_among(char_at(line, digits), ".)") && ends_word(digits + 1) ? digits : kNowhere;
}

std::string as_paragraph(std::string_view markdown) {
  const bool may_define_link = markdown.starts_with('[') && contains(markdown, "]:");
  std::string lines;
  while (!markdown.empty()) {
    const std::string_view indented = markup::take_line(markdown);
    std::string line(trimmed(indented));
    if (line.empty()) continue;
    const std::size_t mark = lines.empty() && may_define_link ? 0 : block_mark(line);
    if (mark != kNowhere) line.insert(mark, "\\");
    if (!lines.empty()) lines.append("  \n").append(indented.substr(0, skip(indented, 0, is_space)));
    lines += line;
  }
  return lines;
}

/// Hashes at the end of a heading would be dropped.
std::string as_heading(std::string markdown) {
  const std::size_t hashes = markdown.find_last_not_of('#') + 1;
  if (hashes < markdown.size() && is_space(char_at(markdown, hashes - 1))) markdown.insert(hashes, "\\");
  return markdown;
}

}  // namespace

std::string markdown_text(const Text& text, InlineContext context) {
  const Text spans = with_possible_stress(normalised(text, context));
  const Escaper escaped(spans, context);
  std::string markdown;
  for (const Span& span : spans) {
    if (span.style == Style::maths) {
      markdown += '$' + markdown_latex(span.text, context) + '$';
    } else if (span.style == Style::code) {
      markdown += code_span(span.text);
    } else {
      const std::string stars(span.style == Style::strong ? 2 : is_stressed(span.style) ? 1 : 0, '*');
      markdown += stars + escaped(span.text, !stars.empty() || &span != &spans.back()) + stars;
    }
  }
  if (context == InlineContext::cell) return markdown;
  return context == InlineContext::heading ? as_heading(std::move(markdown)) : as_paragraph(markdown);
}

std::string markdown_latex(std::string_view latex, InlineContext context) {
  const std::string line = markup::on_one_line(markup::printable(latex));
  const bool is_cell = context == InlineContext::cell;
  std::string safe;
  for (std::size_t at = 0; at < line.size(); ++at) {
    const char c = line[at];
    const char next = char_at(line, at + 1);
    if (c == '\\' && next == '\n') {
      safe += "\\ {}";  // a control space that lost its space
    } else if (c == '\\' && next == '|' && is_cell) {
      safe += "\\Vert{}";
      ++at;
    } else if (c == '\\' && is_among(next, "\\$")) {
      safe += {c, line[++at]};
      if (is_cell && char_at(line, at + 1) == '|') safe += ' ';
    } else if (c == '`') {
      safe += "‘";
    } else {
      if (c == '$' || (c == '|' && is_cell)) safe += '\\';
      safe += c;
      if ((c == '<' && !is_space(next)) || (c == '[' && next == '^') || (c == ']' && is_among(next, "(:")))
        safe += ' ';
    }
  }
  if (safe.ends_with('\\') || safe.ends_with('$')) safe += "{}";
  return replaced(replaced(safe, "://", ":{}//"), "www.", "www{}.");
}

std::string fence_for(std::string_view code, std::size_t shortest) {
  std::size_t run = 0;
  for (const char c : code) {
    run = c == '`' ? run + 1 : 0;
    shortest = std::max(shortest, run + 1);
  }
  return std::string(shortest, '`');
}

}  // namespace fovea::documents::output
