#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "base/strings.h"
#include "fovea/documents/page.h"

namespace fovea::documents::markup {

inline constexpr std::string_view kSpaces = " \t\n";
inline constexpr std::string_view kDigits = "0123456789";
inline constexpr std::size_t kNowhere = std::string_view::npos;

// These know ASCII only, whatever the locale.
inline bool is_space(char c) {
  return c == ' ' || c == '\t' || c == '\n';
}
inline bool is_digit(char c) {
  return c >= '0' && c <= '9';
}
inline bool is_letter(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}
inline bool is_alphanumeric(char c) {
  return is_letter(c) || is_digit(c);
}
inline bool is_punctuation(char c) {
  return c > ' ' && c <= '~' && !is_alphanumeric(c);
}
inline bool is_among(char c, std::string_view set) {
  return set.find(c) != kNowhere;
}

/// A newline beyond either end, so that `at - 1` is safe too.
inline char char_at(std::string_view text, std::size_t at) {
  return at < text.size() ? text[at] : '\n';
}

inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != kNowhere;
}

/// The first place from `at` on whose character fails the test, or the end.
template <typename Test>
std::size_t skip(std::string_view text, std::size_t at, Test test) {
  while (at < text.size() && test(text[at])) ++at;
  return at;
}

/// Like `trimmed`, but the first line keeps its indentation.
std::string_view trimmed_lines(std::string_view text);

/// Removes the first line from `text`, and returns it without its newline.
std::string_view take_line(std::string_view& text);

/// One line, with single spaces between its words and none around them.
std::string on_one_line(std::string_view text);

/// The value of `digits`, or `most` if it is larger.
int number_up_to(std::string_view digits, int most);

/// Moves one character from the front of `bytes` to `text`. A control character or a byte that is not
/// UTF-8 becomes U+FFFD, and any kind of line end a newline.
void move_printable(std::string_view& bytes, std::string& text);
std::string printable(std::string_view bytes);

/// Joins the last span if that has the same style.
void append(Text& text, std::string_view more, Span::Style style = Span::Style::plain);

/// Takes the white space off both ends.
void trim(Text& text);

std::string joined(const Text& text);

}  // namespace fovea::documents::markup
