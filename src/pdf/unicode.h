#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace fovea::pdf {

/// Leaves out bytes that are not UTF-8.
std::u32string from_utf8(std::string_view bytes);

/// A PDF's text string, which is in UTF-16 or PDFDocEncoding.
std::u32string from_text_string(const std::string& bytes);

/// Leaves out what is no character, and control characters other than line breaks and tabs.
std::string legible_utf8(std::u32string_view text);

enum class NormalForm : std::uint8_t { composed, compatible };

/// NFC or NFKC.
std::u32string normalised(std::u32string_view text, NormalForm form);

/// A name from the file, made short and safe for one line of a message.
std::string quotable(std::u32string_view name);

/// True for right-to-left scripts, such as Hebrew and Arabic.
bool runs_leftward(char32_t letter);

/// A PDF has a word's letters from left to right, whatever the script. This turns that order into reading
/// order, and back.
std::u32string reordered_for_direction(std::u32string letters);

/// False for spaces, and for control and format characters.
bool has_ink(char32_t letter);

}  // namespace fovea::pdf
