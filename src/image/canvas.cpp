#include "image/canvas.h"

#include <algorithm>
#include <cstring>

#include "base/error.h"
#include "base/huge_pages.h"
#include "image/layout.h"

namespace fovea {
namespace {

void require_inside(Rect area, Size size) {
  if (area.x < 0 || area.y < 0 || area.width < 0 || area.height < 0 || area.width > size.width - area.x ||
      area.height > size.height - area.y) {
    fail("an area of {}x{} at ({}, {}) does not fit in an image of {}x{}", area.width, area.height, area.x,
         area.y, size.width, size.height);
  }
}

void copy_area(const RgbImage& source, Rect area, RgbImage& target, int x, int y) {
  for (int row = 0; row < area.height; ++row) {
    std::copy_n(pixel_at(source, area.x, area.y + row), row_bytes(area.width), pixel_at(target, x, y + row));
  }
}

}  // namespace

RgbImage white_image(Size size) {
  if (size.width < 0 || size.height < 0) fail("an image cannot be {}x{}", size.width, size.height);
  RgbImage image{size};
  reserve_in_huge_pages(image.pixels, image_bytes(size));
  image.pixels.assign(image_bytes(size), 255);
  return image;
}

RgbImage crop(const RgbImage& image, Rect area) {
  require_whole(image);
  require_inside(area, image.size);
  RgbImage part = white_image({area.width, area.height});
  copy_area(image, area, part, 0, 0);
  return part;
}

void paste(RgbImage& canvas, const RgbImage& image, int x, int y) {
  require_whole(canvas);
  require_whole(image);
  require_inside({x, y, image.size.width, image.size.height}, canvas.size);
  copy_area(image, {0, 0, image.size.width, image.size.height}, canvas, x, y);
}

RgbImage stretch_by_repeating(RgbImage image, Size size) {
  require_whole(image);
  if (size == image.size) return image;
  RgbImage result = white_image(size);
  std::uint8_t* to = result.pixels.data();
  for (std::int64_t y = 0; y < size.height; ++y) {
    const std::uint8_t* row = pixel_at(image, 0, static_cast<int>(y * image.size.height / size.height));
    if (size.width == image.size.width) {
      to = std::copy_n(row, row_bytes(size.width), to);
      continue;
    }
    for (std::int64_t x = 0; x < size.width; ++x) {
      to = std::copy_n(row + x * image.size.width / size.width * kChannels, kChannels, to);
    }
  }
  return result;
}

Size upright_size(Size stored, Orientation orientation) {
  return orientation >= Orientation::transpose ? Size{stored.height, stored.width} : stored;
}

RgbImage reorient(RgbImage image, Orientation orientation) {
  using enum Orientation;
  require_whole(image);
  if (orientation == upright) return image;

  const auto [width, height] = image.size;
  const bool swaps_axes = orientation >= transpose;
  const bool from_right = orientation == mirror || orientation == half_turn || orientation == transverse ||
                          orientation == turn_left;
  const bool from_bottom = orientation == flip || orientation == half_turn || orientation == transverse ||
                           orientation == turn_right;
  const std::uint8_t* origin = pixel_at(image, from_right ? width - 1 : 0, from_bottom ? height - 1 : 0);
  const std::ptrdiff_t column_step = from_right ? -kChannels : kChannels;
  const std::ptrdiff_t row_step = from_bottom ? -row_bytes(width) : row_bytes(width);
  const std::ptrdiff_t x_step = swaps_axes ? row_step : column_step;
  const std::ptrdiff_t y_step = swaps_axes ? column_step : row_step;

  RgbImage result = white_image(upright_size(image.size, orientation));
  // In narrow bands, so that the source rows which a quarter turn reads across stay in the cache.
  constexpr int kBand = 64;
  for (int left = 0; left < result.size.width; left += kBand) {
    const int right = std::min(left + kBand, result.size.width);
    for (int y = 0; y < result.size.height; ++y) {
      std::uint8_t* row = pixel_at(result, 0, y);
      for (int x = left; x < right; ++x) {
        std::memcpy(row + row_bytes(x), origin + x * x_step + y * y_step, kChannels);
      }
    }
  }
  return result;
}

}  // namespace fovea
