#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "documents/layer/sheet.h"

namespace fovea::documents::layer {

/// Words on one baseline, from the first to the last. There is at least one.
struct Line {
  Words words;
  Area area;
  float baseline = 0;
  float size = 0;  ///< that most of its letters have

  /// The share of its letters whose words have a trait, such as &Word::is_bold.
  float share(bool Word::*trait) const;
};

Words all_words(const Sheet& sheet);
Area area_of(const Words& words);
Line line_of(Words words);

/// Puts each word on one line. The lines run from the top down.
std::vector<Line> lines_of(Words words);

/// Divides a line at upright rules, and where a gap is over `ems` wide. A bullet, an item's number or a
/// currency sign stays with what follows.
std::vector<Line> phrases_of(const Line& line, const Sheet& sheet, float ems);

/// Whether two neighbours on a line are different words, and not parts of one.
bool is_spaced(const Word& left, const Word& right);

/// A bullet, or the number or letter of a list's item.
bool is_marker(const Word& word);

/// Chinese and Japanese count as a word for each two characters. Numbers and signs do not count.
int count_words(const Words& words);

enum class Styling : std::uint8_t { plain, styled };

/// In reading order. Only Styling::styled marks bold, italic and monospaced words.
Text text_of(const Line& line, const Sheet& sheet, Styling styling);
std::string string_of(const Line& line, const Sheet& sheet);

}  // namespace fovea::documents::layer
