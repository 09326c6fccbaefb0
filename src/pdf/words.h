#pragma once

#include <string>
#include <vector>

#include "pdf/page_content.h"

namespace fovea::pdf {

/// Glyphs of one font, size and direction that follow one another without a gap.
struct PageWord {
  Glyph span;  ///< with the text in reading order, and the extent of all its glyphs
  bool ends_in_space = false;
  bool is_visible = false;
};

/// In the file's order. Takes decoded glyphs. A slanted line is not divided into words.
std::vector<PageWord> words_from(std::vector<Glyph> glyphs);

}  // namespace fovea::pdf
