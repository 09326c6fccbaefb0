#pragma once

#include <GfxFont.h>

#include "pdf/page_content.h"

namespace fovea::pdf {

/// Stands for a glyph whose meaning is unknown.
inline constexpr char32_t kUnknownLetter = U'\uFFFD';

Typeface typeface_of(GfxFont& font);

/// Spells out ligatures and the private codes of symbol fonts, and finds the monospaced typefaces. A glyph
/// that does not decode becomes kUnknownLetter, and so do all glyphs of a font that decodes to nonsense.
void decode_glyphs(PageContent& content);

}  // namespace fovea::pdf
