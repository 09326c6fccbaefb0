#pragma once

#include <cstdint>

#include "fovea/types/pixels.h"

namespace fovea {

class ThreadPool;

/// Numbered as in Pillow and in the `resample` key of preprocessor_config.json.
enum class Filter : std::uint8_t { lanczos = 1, bilinear = 2, bicubic = 3 };

/// Pillow 13's Image.resize, bit for bit. Rows are shared out over `pool` if there is one.
RgbImage resize(const RgbImage& image, Size size, Filter filter, ThreadPool* pool = nullptr);

/// torchvision's resize of 8-bit pictures, bit for bit, which is what video processors use. It differs from
/// Pillow's only in rounding.
RgbImage resize_frame(const RgbImage& frame, Size size, Filter filter, ThreadPool* pool = nullptr);

}  // namespace fovea
