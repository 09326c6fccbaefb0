#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "image/format.h"

namespace fovea {

/// Fails on the files that libvips takes without a word: a cut-off GIF, of which it shows part of a frame,
/// and a JPEG with scans enough to keep it busy for hours.
void precheck(std::string_view bytes, ImageFormat format);

/// A PNG without the text and the profile that libpng would inflate, each up to a thousandfold, just to read
/// the header. Nothing if it has none.
std::optional<std::string> without_compressed_png_notes(std::string_view bytes);

}  // namespace fovea
