#pragma once

#include <cstddef>

#include "base/error.h"
#include "fovea/types/pixels.h"

namespace fovea {

constexpr int kChannels = 3;

constexpr std::ptrdiff_t row_bytes(int width) {
  return std::ptrdiff_t{width} * kChannels;
}

constexpr std::size_t image_bytes(Size size) {
  return static_cast<std::size_t>(row_bytes(size.width)) * static_cast<std::size_t>(size.height);
}

template <typename Image>
auto* pixel_at(Image& image, int x, int y) {
  return image.pixels.data() + y * row_bytes(image.size.width) + row_bytes(x);
}

/// Raw pixels may come from a user of the library, so their count is checked before they are read.
inline void require_whole(const RgbImage& image) {
  if (image.size.width < 1 || image.size.height < 1 || image.pixels.size() != image_bytes(image.size)) {
    fail("{} bytes are not an RGB image of {}x{}", image.pixels.size(), image.size.width, image.size.height);
  }
}

}  // namespace fovea
