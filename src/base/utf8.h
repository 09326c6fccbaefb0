#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace fovea {

struct Utf8Character {
  enum class Status : std::uint8_t { valid, invalid, truncated };

  char32_t code;     ///< U+FFFD unless valid
  std::size_t size;  ///< at least 1; unless valid, the bytes that one U+FFFD replaces
  Status status;
};

/// The character that starts at byte `at`, which must be inside `text`.
Utf8Character character_at(std::string_view text, std::size_t at);

/// Where the character that ends at byte `end` starts. `end` must be above 0.
std::size_t previous_character(std::string_view text, std::size_t end);

std::size_t count_characters(std::string_view text);

std::string to_utf8(char32_t code);

/// Fails unless `text` is valid UTF-8. `what` names it in the message.
void require_utf8(std::string_view text, std::string_view what);

/// Unicode's White_Space property.
bool is_white_space(char32_t code);

using CharacterTest = bool (*)(char32_t);

/// The end of the run of characters that starts at `from` and passes `test`.
std::size_t skip_forward(std::string_view text, std::size_t from, CharacterTest test);

/// The start of the run of characters that ends at `end` and passes `test`.
std::size_t skip_backward(std::string_view text, std::size_t end, CharacterTest test);

/// The start of `text` in quotes, made fit for a one-line message.
std::string excerpt(std::string_view text);

}  // namespace fovea
