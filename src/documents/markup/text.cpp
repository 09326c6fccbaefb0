#include "documents/markup/text.h"

#include <utf8proc.h>

#include <algorithm>
#include <cstdint>

#include "documents/markup/markup.h"

namespace fovea::documents::markup {
namespace {

bool is_printable(utf8proc_int32_t code) {
  const bool is_control = code < ' ' || (code >= 0x7F && code < 0xA0);
  const bool is_noncharacter = (code >= 0xFDD0 && code <= 0xFDEF) || (code & 0xFFFE) == 0xFFFE;
  return code == '\n' || code == '\t' || !(is_control || is_noncharacter);
}

}  // namespace

std::string_view trimmed_lines(std::string_view text) {
  text = text.substr(0, text.find_last_not_of(kSpaces) + 1);
  return text.substr(text.rfind('\n', skip(text, 0, is_space)) + 1);
}

std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  return line;
}

std::string on_one_line(std::string_view text) {
  std::string line;
  for (const char c : trimmed(text)) {
    if (!is_space(c)) {
      line += c;
    } else if (line.back() != ' ') {
      line += ' ';
    }
  }
  return line;
}

int number_up_to(std::string_view digits, int most) {
  std::int64_t number = 0;
  for (const char digit : digits) number = std::min<std::int64_t>(number * 10 + (digit - '0'), most);
  return static_cast<int>(number);
}

void move_printable(std::string_view& bytes, std::string& text) {
  if (bytes.starts_with("\r\n")) bytes.remove_prefix(1);
  utf8proc_int32_t code = 0;
  const utf8proc_ssize_t size =
      utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(bytes.data()), std::ssize(bytes), &code);
  if (size > 0 && is_printable(code)) {
    text.append(bytes.substr(0, size));
  } else {
    text.append(is_among(bytes.front(), "\r\v\f") ? "\n" : "\uFFFD");
  }
  bytes.remove_prefix(std::max<utf8proc_ssize_t>(size, 1));
}

std::string printable(std::string_view bytes) {
  std::string text;
  while (!bytes.empty()) move_printable(bytes, text);
  return text;
}

void append(Text& text, std::string_view more, Span::Style style) {
  if (more.empty()) return;
  if (text.empty() || text.back().style != style) {
    text.push_back({.style = style});
  } else if (style == Span::Style::maths) {
    text.back().text += "{}";  // or ^{1} and ^{2} would make a double superscript
  }
  text.back().text += more;
}

void trim(Text& text) {
  const auto has_words = [](const Span& span) { return !trimmed(span.text).empty(); };
  text.erase(std::find_if(text.rbegin(), text.rend(), has_words).base(), text.end());
  text.erase(text.begin(), std::ranges::find_if(text, has_words));
  if (text.empty()) return;
  text.front().text.erase(0, text.front().text.find_first_not_of(kSpaces));
  text.back().text.erase(text.back().text.find_last_not_of(kSpaces) + 1);
}

std::string joined(const Text& text) {
  std::string all;
  for (const Span& span : text) all += span.text;
  return all;
}

}  // namespace fovea::documents::markup

namespace fovea::documents {

std::string plain_text(const Block& block) {
  std::string text = markup::joined(block.text);
  int row = -1;
  for (const Cell& cell : block.cells) {
    if (cell.text.empty()) continue;
    if (!text.empty()) text += cell.row == row ? '\t' : '\n';
    text += markup::joined(cell.text);
    row = cell.row;
  }
  return text;
}

// Models also label body text as a header or footer, so the label alone is not enough.
bool is_running_text(const Block& block) {
  constexpr std::size_t kLongestLine = 200, kLongestPageNumber = 8;
  constexpr float kSideMargin = 0.1F;
  if (!is_header_or_footer(block) || !block.box || block.is_unique) return false;
  const std::size_t length = plain_text(block).size();
  // LaTeX sets a page's number far from the edge.
  const float margin = length <= kLongestPageNumber ? 0.2F : 0.15F;
  const auto [least, most] = *block.box;
  return length <= kLongestLine &&
         (std::min(most.y, 1 - least.y) <= margin || std::min(most.x, 1 - least.x) <= kSideMargin);
}

}  // namespace fovea::documents
