#include "cli/bench/picture.h"

#include <array>
#include <cstddef>
#include <cstdint>

namespace fovea::cli {
namespace {

using Pixel = std::array<std::uint8_t, 3>;

template <typename PixelAt>
RgbImage paint(Size size, PixelAt pixel_at) {
  RgbImage picture{size};
  picture.pixels.reserve(std::size_t{3} * size.width * size.height);
  for (std::size_t y = 0; y < static_cast<std::size_t>(size.height); ++y) {
    for (std::size_t x = 0; x < static_cast<std::size_t>(size.width); ++x) {
      const Pixel pixel = pixel_at(x, y);
      picture.pixels.insert(picture.pixels.end(), pixel.begin(), pixel.end());
    }
  }
  return picture;
}

}  // namespace

RgbImage generated_picture(Size size) {
  constexpr std::size_t kSquare = 40;
  return paint(size, [size](std::size_t x, std::size_t y) {
    const bool dark = (x / kSquare + y / kSquare) % 2 == 0;
    return Pixel{static_cast<std::uint8_t>(255 * x / size.width),
                 static_cast<std::uint8_t>(255 * y / size.height),
                 static_cast<std::uint8_t>(dark ? 48 : 208)};
  });
}

RgbImage resized(const RgbImage& picture, Size size) {
  const Size from = picture.size;
  return paint(size, [&](std::size_t x, std::size_t y) {
    const std::size_t index = y * from.height / size.height * from.width + x * from.width / size.width;
    const std::uint8_t* pixel = &picture.pixels[index * 3];
    return Pixel{pixel[0], pixel[1], pixel[2]};
  });
}

RgbImage unseen_copy(RgbImage picture, std::mt19937& random) {
  constexpr unsigned kNoisyBits = 0b111;
  for (std::uint8_t& level : picture.pixels) level ^= random() & kNoisyBits;
  return picture;
}

}  // namespace fovea::cli
