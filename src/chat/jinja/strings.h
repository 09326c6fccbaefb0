#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "tokenizer/prompt_text.h"

// Python's string operations. Each character of a result keeps the literal mark of the one it was made from.
// A negative `limit` means no limit.
namespace fovea::jinja {

enum class Side : std::uint8_t { left, right, both };

enum class LetterCase : std::uint8_t {
  lower,
  upper,
  capitalized,
  title,         ///< str.title: a word starts after anything but a letter
  spaced_title,  ///< the title filter: a word starts after a space, a hyphen or an opening bracket
};

/// Python's str.isspace.
bool is_space(char32_t code);

std::size_t count_characters(std::string_view text);

/// Strips white space, or any of `characters`.
PromptText strip(const PromptText& text, Side side,
                 std::optional<std::string_view> characters = std::nullopt);

/// `side` is where the `limit` cuts are counted from.
std::vector<PromptText> split(const PromptText& text, std::string_view separator, std::int64_t limit,
                              Side side);
std::vector<PromptText> split_at_spaces(const PromptText& text, std::int64_t limit);
std::vector<PromptText> split_lines(const PromptText& text);

PromptText join(const std::vector<PromptText>& pieces, const PromptText& separator);
PromptText replace(const PromptText& text, std::string_view needle, const PromptText& replacement,
                   std::int64_t limit);
PromptText change_case(const PromptText& text, LetterCase letter_case);

}  // namespace fovea::jinja
