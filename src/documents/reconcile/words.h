#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "documents/tesseract/second_reading.h"
#include "fovea/documents/page.h"

// The units in which two readings are compared. A word is what lies between spaces, or one character of
// Chinese or Japanese, with its punctuation.

namespace fovea::documents::reconcile {

/// A word's letters and digits, in lower case. Words with equal keys agree.
using Key = std::u32string;

Key key_of(std::string_view text);

bool is_ideograph_or_kana(char32_t code);

/// Whether it has a letter of another script than Latin.
inline bool is_foreign(const Key& key) {
  return std::ranges::any_of(key,
                             [](char32_t code) { return code >= 0x370 && (code < 0x1E00 || code > 0x2FFF); });
}

/// From 0 to 1, by edit distance.
float similarity(const Key& a, const Key& b);

/// Views into `text`.
std::vector<std::string_view> split_words(std::string_view text);

/// A word from its first letter or digit to its last.
std::string_view core_of(std::string_view word);

/// A word of the model's. It refers to the blocks, and holds only until they change.
struct ModelWord {
  Key key;
  std::string_view text;
  int block = 0;
  Span* span = nullptr;  ///< that holds `text`; null in maths, code and labels, which are never mended
};

/// Without those that are only punctuation.
std::vector<ModelWord> model_words(std::vector<Block>& blocks);

using Dictionary = std::function<bool(const std::string& word)>;

/// A word of the second reading. Lone punctuation is joined to its neighbour, and the halves of a hyphenated
/// word to each other.
struct SecondWord : SeenWord {
  Key key;
  std::optional<Box> second_half;  ///< on the next line
};

std::vector<SecondWord> second_words(const std::vector<SeenWord>& seen, const Dictionary& knows);

}  // namespace fovea::documents::reconcile
