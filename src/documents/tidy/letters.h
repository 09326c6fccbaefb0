#pragma once

#include <utf8proc.h>

#include <string_view>

#include "base/utf8.h"

// Unicode's classes of characters, as layout and tidying need them.

namespace fovea::documents::letters {

/// Both give 0 for empty text.
inline char32_t first_of(std::string_view text) {
  return text.empty() ? 0 : character_at(text, 0).code;
}
inline char32_t last_of(std::string_view text) {
  return text.empty() ? 0 : character_at(text, previous_character(text, text.size())).code;
}

template <typename Test>
int count_in(std::string_view text, Test test) {
  int count = 0;
  for (std::size_t at = 0; at < text.size();) {
    const Utf8Character character = character_at(text, at);
    count += test(character.code) ? 1 : 0;
    at += character.size;
  }
  return count;
}

inline bool is_one_of(char32_t code, std::u32string_view set) {
  return set.find(code) != std::u32string_view::npos;
}

inline const utf8proc_property_t& properties(char32_t code) {
  return *utf8proc_get_property(static_cast<utf8proc_int32_t>(code));
}

/// Marks count too.
inline bool is_letter(char32_t code) {
  const int category = properties(code).category;
  return category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_ME;
}
inline bool is_lower(char32_t code) {
  return properties(code).category == UTF8PROC_CATEGORY_LL;
}
inline bool is_upper(char32_t code) {
  return properties(code).category == UTF8PROC_CATEGORY_LU;
}
inline bool is_digit(char32_t code) {
  return properties(code).category == UTF8PROC_CATEGORY_ND;
}

/// True for Hebrew, Arabic and the like.
inline bool runs_leftward(char32_t code) {
  const int kind = properties(code).bidi_class;
  return kind == UTF8PROC_BIDI_CLASS_R || kind == UTF8PROC_BIDI_CLASS_AL;
}

/// True for Chinese and Japanese, with their punctuation, which have no spaces between words.
inline bool is_unspaced(char32_t code) {
  return (code >= 0x2E80 && code <= 0x312F) || (code >= 0x31F0 && code <= 0x9FFF) ||
         (code >= 0xF900 && code <= 0xFAFF) || (code >= 0xFF01 && code <= 0xFF9F) ||
         (code >= 0x20000 && code <= 0x3FFFF);
}

inline bool is_hyphen(char32_t code) {
  return is_one_of(code, U"-\u2010\u00AD");
}

/// Looks past closing quotes, brackets and footnote marks.
inline bool ends_sentence(std::string_view text) {
  const CharacterTest is_closer = [](char32_t code) {
    return is_one_of(code, U" \"')]”’»」』）⁰¹²³⁴⁵⁶⁷⁸⁹*†");
  };
  return is_one_of(last_of(text.substr(0, skip_backward(text, text.size(), is_closer))), U".!?:。！？：؟।");
}

}  // namespace fovea::documents::letters
