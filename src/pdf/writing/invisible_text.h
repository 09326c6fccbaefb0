#pragma once

#include <span>

#include "pdf/writing/glyphless_font.h"
#include "pdf/writing/plan.h"

namespace fovea::pdf {

/// What a viewer shows of a page.
struct ShownPage {
  QPDFObjectHandle::Rectangle box;  ///< in user space, so that UserUnit scales the words with the page
  int rotate = 0;                   ///< degrees clockwise
};

/// Gives the page one more content stream, in which each word is stretched to fill its corners.
void add_invisible_text(QPDFPageObjectHelper& page, const ShownPage& shown,
                        std::span<const PlannedWord> words, GlyphlessFont& font);

}  // namespace fovea::pdf
