#pragma once

#include <qpdf/QPDFPageObjectHelper.hh>

namespace fovea::pdf {

/// The text render mode that neither fills, strokes nor clips.
inline constexpr int kInvisibleMode = 3;

/// Empties the strings that the page and its forms show in that mode, which changes nothing that is drawn.
/// Returns whether there were any.
bool blank_invisible_strings(QPDFPageObjectHelper& page);

}  // namespace fovea::pdf
