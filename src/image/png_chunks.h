#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "image/colour.h"

namespace fovea {

/// What libvips does not read in a PNG file, or is not shown.
struct PngMetadata {
  std::optional<Cicp> cicp;
  std::string_view xmp;
};

PngMetadata read_png_metadata(std::string_view bytes);

/// The file without the text that libpng would inflate, up to a thousandfold, just to read the header, and
/// with at most `profiles` profiles, for the same reason. Nothing if that is the file as it is.
std::optional<std::string> without_compressed_png_notes(std::string_view bytes, int profiles);

}  // namespace fovea
