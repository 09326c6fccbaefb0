#pragma once

#include <sstream>
#include <string>

#include "base/hash.h"
#include "base/mapped_file.h"
#include "fovea/types/image.h"
#include "support/helpers.h"

// tools/make_image_fixtures.py writes the fixtures, and has the same pattern and digest.

namespace fovea::test {

inline RgbImage pattern(Size size) {
  RgbImage image{size, std::vector<std::uint8_t>(std::size_t{3} * size.width * size.height)};
  std::uint8_t* out = image.pixels.data();
  for (int y = 0; y < size.height; ++y) {
    for (int x = 0; x < size.width; ++x) {
      for (int channel = 0; channel < 3; ++channel)
        *out++ = (7 * x + 13 * y + 71 * channel + x * y % 29) % 256;
    }
  }
  return image;
}

inline std::string digest(const RgbImage& image) {
  return Hasher().add(image.pixels.data(), image.pixels.size()).finish().substr(0, 16);
}

inline std::string image_fixture(const std::string& name) {
  return read_file(data_path("images") / name);
}

inline ImageInfo probe_image(std::string_view bytes, const std::string& name) {
  return Image::from_bytes(std::string(bytes), name).info();
}

inline RgbImage decode_image(std::string_view bytes, const std::string& name, int page = 0,
                             const std::stop_token& stop = {}) {
  return Image::from_bytes(std::string(bytes), name).decode_page(page, stop);
}

/// The fields of a table, after its line of headings.
inline std::istringstream table_fixture(const std::string& name) {
  const std::string text = image_fixture(name);
  return std::istringstream(text.substr(text.find('\n')));
}

}  // namespace fovea::test
