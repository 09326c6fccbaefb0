#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace fovea {

struct Size {
  int width = 0;
  int height = 0;

  bool operator==(const Size&) const = default;
};

struct Rect {
  int x = 0;
  int y = 0;
  int width = 0;
  int height = 0;

  bool operator==(const Rect&) const = default;
};

/// 8-bit RGB, row by row with no padding: byte (y * width + x) * 3 + channel.
struct RgbImage {
  Size size;
  std::vector<std::uint8_t> pixels;
};

/// What an image file's header says.
struct ImageInfo {
  std::string format;  ///< jpeg, png, webp, gif, tiff, bmp, heic or avif; rgb for raw pixels
  Size size;           ///< of the first page, once upright and with square pixels
  int pages = 1;       ///< pages or frames
  double dpi = 0;      ///< of the first page; 0 if the file does not say
};

}  // namespace fovea
