#include "base/utf8.h"

#include <utf8proc.h>

#include <algorithm>

#include "base/error.h"

namespace fovea {

Utf8Character character_at(std::string_view text, std::size_t at) {
  using enum Utf8Character::Status;
  constexpr char32_t kReplacement = 0xFFFD;
  const auto lead = static_cast<unsigned char>(text[at]);
  if (lead < 0x80) return {lead, 1, valid};
  if (lead < 0xC2 || lead > 0xF4) return {kReplacement, 1, invalid};

  const std::size_t size = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
  // The second byte's range rules out overlong forms, surrogates and codes above U+10FFFF.
  unsigned lowest = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
  unsigned highest = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
  char32_t code = lead & (0x7F >> size);
  for (std::size_t i = 1; i < size; ++i) {
    if (at + i == text.size()) return {kReplacement, i, truncated};
    const auto byte = static_cast<unsigned char>(text[at + i]);
    if (byte < lowest || byte > highest) return {kReplacement, i, invalid};
    code = code << 6 | (byte & 0x3F);
    lowest = 0x80;
    highest = 0xBF;
  }
  return {code, size, valid};
}

std::size_t previous_character(std::string_view text, std::size_t end) {
  std::size_t at = end - 1;
  while (at > 0 && (static_cast<unsigned char>(text[at]) & 0xC0) == 0x80) --at;
  return at;
}

std::size_t count_characters(std::string_view text) {
  return std::ranges::count_if(text, [](unsigned char byte) { return (byte & 0xC0) != 0x80; });
}

std::string to_utf8(char32_t code) {
  utf8proc_uint8_t bytes[4];
  const auto size = utf8proc_encode_char(static_cast<utf8proc_int32_t>(code), bytes);
  return {bytes, bytes + size};
}

void require_utf8(std::string_view text, std::string_view what) {
  for (std::size_t at = 0; at < text.size();) {
    const Utf8Character character = character_at(text, at);
    if (character.status != Utf8Character::Status::valid) fail("{} is not valid UTF-8 at byte {}", what, at);
    at += character.size;
  }
}

bool is_white_space(char32_t code) {
  if (code < 0x80) return code == ' ' || (code >= '\t' && code <= '\r');
  const utf8proc_category_t category = utf8proc_category(static_cast<utf8proc_int32_t>(code));
  return code == 0x85 || category == UTF8PROC_CATEGORY_ZS || category == UTF8PROC_CATEGORY_ZL ||
         category == UTF8PROC_CATEGORY_ZP;
}

std::size_t skip_forward(std::string_view text, std::size_t from, CharacterTest test) {
  while (from < text.size()) {
    const Utf8Character character = character_at(text, from);
    if (!test(character.code)) break;
    from += character.size;
  }
  return from;
}

std::size_t skip_backward(std::string_view text, std::size_t end, CharacterTest test) {
  while (end > 0) {
    const std::size_t start = previous_character(text, end);
    if (!test(character_at(text, start).code)) break;
    end = start;
  }
  return end;
}

std::string excerpt(std::string_view text) {
  constexpr std::size_t kMaxBytes = 60;
  std::string result = "'";
  std::size_t at = 0;
  while (at < text.size() && at < kMaxBytes) {
    const Utf8Character character = character_at(text, at);
    result +=
        character.code < ' ' ? fmt::format("\\x{:02x}", unsigned{character.code}) : to_utf8(character.code);
    at += character.size;
  }
  return result + (at < text.size() ? "...'" : "'");
}

}  // namespace fovea
