#pragma once

#include <stop_token>
#include <string_view>

#include "fovea/types/pixels.h"

namespace fovea {

constexpr long long kMaxImagePixels = 250'000'000;  ///< a phone's "200 megapixels" are 16384 x 12288
constexpr int kMaxImageSide = 1'000'000;            ///< resampling tables grow with the side, not the area

/// Reads the header only. The format is recognised by content; `name` stands for the file in error messages.
/// Fails on anything that is not a supported image, or is larger than the limits above.
ImageInfo probe_image(std::string_view bytes, std::string_view name);

/// One page or frame, upright and flattened onto white. Fails on a cut-off or corrupt file.
RgbImage decode_image(std::string_view bytes, std::string_view name, int page = 0,
                      const std::stop_token& stop = {});

}  // namespace fovea
