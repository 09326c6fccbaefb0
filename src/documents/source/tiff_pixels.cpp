#include "documents/source/tiff_pixels.h"

#include <algorithm>
#include <cmath>
#include <cstdint>

namespace fovea::documents {
namespace {

/// Reads a classic TIFF's directories. Anything past the end of the file is 0.
class TiffDirectories {
 public:
  explicit TiffDirectories(std::string_view file) : file_(file) {}

  std::size_t first() const { return number(2, 2) == 42 ? number(4, 4) : 0; }
  std::size_t after(std::size_t directory) const { return number(entries_end(directory), 4); }

  double pixel_shape(std::size_t directory) const {
    constexpr std::size_t kOrientation = 274, kXResolution = 282, kYResolution = 283;
    double across = 0, down = 0;
    bool is_transposed = false;
    for (std::size_t entry = directory + 2; entry < entries_end(directory); entry += kEntryBytes) {
      const std::size_t tag = number(entry, 2), value = entry + 8;
      if (tag == kOrientation) is_transposed = number(value, 2) > 4;
      if (tag == kXResolution) across = fraction(number(value, 4));
      if (tag == kYResolution) down = fraction(number(value, 4));
    }
    // No fax goes beyond 408 by 98, so more than that is a mistake in the file.
    if (std::max(across, down) >= 5 * std::min(across, down)) return 1;
    return is_transposed ? down / across : across / down;
  }

 private:
  static constexpr std::size_t kEntryBytes = 12;

  std::size_t entries_end(std::size_t directory) const {
    return directory + 2 + number(directory, 2) * kEntryBytes;
  }

  double fraction(std::size_t offset) const {
    return static_cast<double>(number(offset, 4)) / std::max(1.0, static_cast<double>(number(offset + 4, 4)));
  }

  std::size_t number(std::size_t offset, std::size_t bytes) const {
    if (offset + bytes > file_.size()) return 0;
    std::size_t value = 0;
    for (std::size_t i = 0; i < bytes; ++i) {
      value = value << 8 | static_cast<std::uint8_t>(file_[offset + (file_[0] == 'M' ? i : bytes - 1 - i)]);
    }
    return value;
  }

  std::string_view file_;
};

}  // namespace

std::vector<double> tiff_pixel_shapes(std::string_view file, int pages) {
  const TiffDirectories directories(file);
  std::vector<double> shapes(pages, 1);
  std::size_t directory = directories.first();
  for (int page = 0; page < pages && directory != 0; ++page, directory = directories.after(directory)) {
    shapes[page] = directories.pixel_shape(directory);
  }
  return shapes;
}

RgbImage with_square_pixels(RgbImage image, double shape) {
  // A fine fax, at 204 by 196, is near enough: repeating a few of its rows would only dent the letters.
  if (std::max(shape, 1 / shape) < 1.1) return image;
  const auto [width, height] = image.size;
  const Size size{static_cast<int>(std::lround(width * std::max(1.0, 1 / shape))),
                  static_cast<int>(std::lround(height * std::max(1.0, shape)))};
  RgbImage square{size, std::vector<std::uint8_t>(std::size_t{3} * size.width * size.height)};
  std::uint8_t* to = square.pixels.data();
  for (std::int64_t y = 0; y < size.height; ++y) {
    const std::uint8_t* row = &image.pixels[y * height / size.height * width * 3];
    for (std::int64_t x = 0; x < size.width; ++x) to = std::copy_n(row + x * width / size.width * 3, 3, to);
  }
  return square;
}

}  // namespace fovea::documents
