#include "chat/jinja/strings.h"

#include <utf8proc.h>

#include <algorithm>

#include "base/error.h"
#include "base/utf8.h"
#include "chat/jinja/budget.h"
#include "chat/jinja/value.h"

namespace fovea::jinja {
namespace {

constexpr std::size_t kNotFound = std::string_view::npos;

bool is_cased(char32_t code) {
  const utf8proc_category_t category = utf8proc_category(static_cast<utf8proc_int32_t>(code));
  return category == UTF8PROC_CATEGORY_LU || category == UTF8PROC_CATEGORY_LL ||
         category == UTF8PROC_CATEGORY_LT;
}

bool ends_line(char32_t code) {
  return std::u32string_view(U"\n\r\v\f\x1c\x1d\x1e\x85\u2028\u2029").find(code) != kNotFound;
}

bool wants_capital(LetterCase letter_case, std::optional<char32_t> previous) {
  if (letter_case == LetterCase::lower) return false;
  if (letter_case == LetterCase::upper || !previous) return true;
  if (letter_case == LetterCase::capitalized) return false;
  if (letter_case == LetterCase::title) return !is_cased(*previous);
  return is_space(*previous) || std::u32string_view(U"-({[<").find(*previous) != kNotFound;
}

void add_piece(std::vector<PromptText>& pieces, const PromptText& text, std::size_t begin, std::size_t end) {
  require_sane_size(pieces.size() * sizeof(PromptText));
  spend(1);
  pieces.push_back(text.substr(begin, end - begin));
}

}  // namespace

bool is_space(char32_t code) {
  return is_white_space(code) || (code >= 0x1C && code <= 0x1F);
}

std::size_t count_characters(std::string_view text) {
  return std::ranges::count_if(text, [](unsigned char byte) { return (byte & 0xC0) != 0x80; });
}

PromptText strip(const PromptText& text, Side side, std::optional<std::string_view> characters) {
  const std::string_view bytes = text.str();
  const auto is_stripped = [&](std::size_t at) {
    const Utf8Character character = character_at(bytes, at);
    spend_on_items(1);
    if (characters) spend_on_bytes(characters->size());
    return characters ? characters->find(bytes.substr(at, character.size)) != kNotFound
                      : is_space(character.code);
  };
  std::size_t begin = 0;
  std::size_t end = bytes.size();
  while (side != Side::right && begin < end && is_stripped(begin)) begin += character_at(bytes, begin).size;
  while (side != Side::left && begin < end && is_stripped(previous_character(bytes, end))) {
    end = previous_character(bytes, end);
  }
  return text.substr(begin, end - begin);
}

std::vector<PromptText> split(const PromptText& text, std::string_view separator, std::int64_t limit,
                              Side side) {
  if (separator.empty()) fail("cannot split at an empty separator");
  spend_on_search(text.str(), separator);
  std::vector<PromptText> pieces;
  std::size_t begin = 0;
  std::size_t end = text.size();
  while (std::ssize(pieces) != limit) {
    const std::string_view rest = std::string_view(text.str()).substr(0, end);
    const std::size_t cut = side == Side::right ? rest.rfind(separator) : rest.find(separator, begin);
    if (cut == kNotFound) break;
    if (side == Side::right) {
      add_piece(pieces, text, cut + separator.size(), end);
      end = cut;
    } else {
      add_piece(pieces, text, begin, cut);
      begin = cut + separator.size();
    }
  }
  add_piece(pieces, text, begin, end);
  if (side == Side::right) std::reverse(pieces.begin(), pieces.end());
  return pieces;
}

std::vector<PromptText> split_at_spaces(const PromptText& text, std::int64_t limit) {
  spend_on_items(text.size());
  std::vector<PromptText> pieces;
  for (std::size_t begin = skip_forward(text.str(), 0, is_space); begin < text.size();) {
    const std::size_t end =
        std::ssize(pieces) == limit
            ? text.size()
            : skip_forward(text.str(), begin, [](char32_t code) { return !is_space(code); });
    add_piece(pieces, text, begin, end);
    begin = skip_forward(text.str(), end, is_space);
  }
  return pieces;
}

std::vector<PromptText> split_lines(const PromptText& text) {
  spend_on_items(text.size());
  std::vector<PromptText> lines;
  for (std::size_t begin = 0; begin < text.size();) {
    const std::size_t end = skip_forward(text.str(), begin, [](char32_t code) { return !ends_line(code); });
    add_piece(lines, text, begin, end);
    if (end == text.size()) break;
    begin = end + (text.str().compare(end, 2, "\r\n") == 0 ? 2 : character_at(text.str(), end).size);
  }
  return lines;
}

PromptText join(const std::vector<PromptText>& pieces, const PromptText& separator) {
  PromptText result;
  for (const PromptText& piece : pieces) {
    if (&piece != &pieces.front()) result += separator;
    result += piece;
    require_sane_size(result.size());
  }
  return result;
}

PromptText replace(const PromptText& text, std::string_view needle, const PromptText& replacement,
                   std::int64_t limit) {
  if (!needle.empty()) return join(split(text, needle, limit, Side::left), replacement);
  // The empty string is found before each character and at the end.
  std::vector<PromptText> pieces;
  std::size_t begin = 0;
  for (std::size_t end = 0; std::ssize(pieces) != limit; end += character_at(text.str(), end).size) {
    add_piece(pieces, text, std::exchange(begin, end), end);
    if (end == text.size()) break;
  }
  add_piece(pieces, text, begin, text.size());
  return join(pieces, replacement);
}

PromptText change_case(const PromptText& text, LetterCase letter_case) {
  spend_on_items(text.size());
  PromptText result;
  std::optional<char32_t> previous;
  for (std::size_t at = 0; at < text.size();) {
    const auto [code, size, status] = character_at(text.str(), at);
    const bool capital = wants_capital(letter_case, previous);
    std::string changed =
        to_utf8((capital ? utf8proc_toupper : utf8proc_tolower)(static_cast<utf8proc_int32_t>(code)));
    if (capital && code == U'ß') changed = letter_case == LetterCase::upper ? "SS" : "Ss";
    result.append(changed, text.has_literal(at, size));
    previous = code;
    at += size;
  }
  return result;
}

}  // namespace fovea::jinja
