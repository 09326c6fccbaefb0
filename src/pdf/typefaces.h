#pragma once

#include <GfxFont.h>

#include "pdf/page_content.h"

namespace fovea::pdf {

/// Stands for a glyph whose meaning is unknown.
inline constexpr char32_t kUnknownLetter = U'\uFFFD';

Typeface typeface_of(GfxFont& font);

/// The mathematical sign that a glyph's name stands for, where poppler would take its code for a letter. It
/// is 0 for any other glyph.
char32_t sign_named_by(const GfxFont& font, CharCode code, const Typeface& face);

/// Spells out ligatures and the private codes of symbol fonts, and finds the monospaced typefaces. A glyph
/// that does not decode becomes kUnknownLetter, and so do all glyphs of a font that decodes to nonsense.
void decode_glyphs(PageContent& content);

}  // namespace fovea::pdf
