#include "pdf/unicode.h"

#include <UTF.h>
#include <goo/gmem.h>
#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <memory>

namespace fovea::pdf {

std::u32string from_utf8(std::string_view bytes) {
  std::u32string text;
  while (!bytes.empty()) {
    utf8proc_int32_t code = 0;
    const utf8proc_ssize_t length =
        utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(bytes.data()), std::ssize(bytes), &code);
    if (length > 0) text += static_cast<char32_t>(code);
    bytes.remove_prefix(std::max<utf8proc_ssize_t>(length, 1));
  }
  return text;
}

std::u32string from_text_string(const std::string& bytes) {
  Unicode* letters = nullptr;
  const int length = TextStringToUCS4(bytes, &letters);
  std::u32string text(letters, letters + length);
  gfree(letters);
  return text;
}

std::string legible_utf8(std::u32string_view text) {
  std::string bytes;
  for (const char32_t letter : text) {
    const auto code = static_cast<utf8proc_int32_t>(letter);
    const bool is_control = utf8proc_category(code) == UTF8PROC_CATEGORY_CC;
    if (!utf8proc_codepoint_valid(code) || (is_control && code != '\n' && code != '\t')) continue;
    std::array<utf8proc_uint8_t, 4> encoded{};
    bytes.append(encoded.begin(), encoded.begin() + utf8proc_encode_char(code, encoded.data()));
  }
  return bytes;
}

std::u32string normalised(std::u32string_view text, NormalForm form) {
  if (std::ranges::all_of(text, [](char32_t letter) { return letter <= U'~'; })) return std::u32string(text);
  const std::string bytes = legible_utf8(text);
  const std::unique_ptr<utf8proc_uint8_t, decltype(&std::free)> normal(
      (form == NormalForm::composed ? utf8proc_NFC : utf8proc_NFKC)(
          reinterpret_cast<const utf8proc_uint8_t*>(bytes.c_str())),
      std::free);
  return normal ? from_utf8(reinterpret_cast<const char*>(normal.get())) : std::u32string(text);
}

std::string quotable(std::u32string_view name) {
  constexpr std::size_t kLongest = 60;
  std::u32string shown(name.substr(0, kLongest));
  std::ranges::replace_if(
      shown, [](char32_t letter) { return !has_ink(letter); }, U' ');
  return legible_utf8(shown);
}

bool runs_leftward(char32_t letter) {
  const int kind = utf8proc_get_property(static_cast<utf8proc_int32_t>(letter))->bidi_class;
  return kind == UTF8PROC_BIDI_CLASS_R || kind == UTF8PROC_BIDI_CLASS_AL;
}

std::u32string reordered_for_direction(std::u32string letters) {
  const auto runs_rightward = [](char32_t letter) {
    const int kind = utf8proc_get_property(static_cast<utf8proc_int32_t>(letter))->bidi_class;
    return kind == UTF8PROC_BIDI_CLASS_L || kind == UTF8PROC_BIDI_CLASS_EN || kind == UTF8PROC_BIDI_CLASS_AN;
  };
  if (std::ranges::none_of(letters, runs_leftward)) return letters;
  std::ranges::reverse(letters);
  // Numbers and Latin inside the word, with their own punctuation, are turned back.
  for (auto first = letters.begin();
       (first = std::find_if(first, letters.end(), runs_rightward)) != letters.end();) {
    auto last = std::find_if(first, letters.end(), runs_leftward);
    while (!runs_rightward(last[-1])) --last;
    std::reverse(first, last);
    first = last;
  }
  return letters;
}

bool has_ink(char32_t letter) {
  const utf8proc_category_t category = utf8proc_category(static_cast<utf8proc_int32_t>(letter));
  return category < UTF8PROC_CATEGORY_ZS || category > UTF8PROC_CATEGORY_CF;
}

}  // namespace fovea::pdf
