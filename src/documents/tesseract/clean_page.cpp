#include "documents/tesseract/clean_page.h"

#include <algorithm>
#include <cmath>

#include "documents/scan/boxes.h"

namespace fovea::documents {
namespace {

/// Makes each pixel as dark as it differs from its background, which is the median of some six letters
/// around it.
void flatten_background(const Bitmap& grey, float letter_pixels) {
  constexpr int kWindow = 19, kDarkBackground = 128;
  const auto [width, height] = grey.size();
  const int step = std::clamp(static_cast<int>(letter_pixels / 3), 2, std::min(width, height) / 2);
  const Bitmap samples(pixScaleByIntSampling(grey, step));
  const Size cells = samples.size();
  const Bitmap background(
      pixRankFilterGray(samples, std::min(kWindow, cells.width), std::min(kWindow, cells.height), 0.5F));
  for (int y = 0; y < height; ++y) {
    l_uint32* row = grey.row(y);
    const l_uint32* papers = background.row(std::min(y / step, cells.height - 1));
    for (int x = 0; x < width; ++x) {
      const int level = GET_DATA_BYTE(row, x),
                paper = GET_DATA_BYTE(papers, std::min(x / step, cells.width - 1));
      int flat = 255;
      if (level < paper) flat = 255 * (level + std::max(0, 64 - paper)) / std::max(paper, 64);
      if (level > paper && paper < kDarkBackground) flat = 255 * (255 - level) / (255 - paper);
      SET_DATA_BYTE(row, x, flat);
    }
  }
}

}  // namespace

Bitmap clean_page(const RgbImage& page, float letter_pixels) {
  constexpr float kBestLetter = 20, kMostPixels = 12e6F, kLongestSide = 16000;
  Bitmap grey(page.size, 8);
  for (int y = 0; y < page.size.height; ++y) {
    const std::uint8_t* pixel = &page.pixels[std::size_t{3} * y * page.size.width];
    for (int x = 0; x < page.size.width; ++x, pixel += 3)
      SET_DATA_BYTE(grey.row(y), x, (pixel[0] + 2 * pixel[1] + pixel[2]) / 4);
  }
  flatten_background(grey, letter_pixels);
  const auto [width, height] = page.size;
  const float scale =
      std::min({std::clamp(kBestLetter / letter_pixels, 1.0F, 3.0F),
                std::sqrt(kMostPixels / static_cast<float>(width) / static_cast<float>(height)),
                kLongestSide / static_cast<float>(std::max(width, height))});
  return scale >= 1 && scale < 1.15F ? std::move(grey) : Bitmap(pixScaleGeneral(grey, scale, scale, 0, 0));
}

LinePicture line_picture(const Bitmap& page, const Box& line) {
  constexpr int kHalo = 3, kMargin = 12;
  const Rect rect = in_pixels(line, page.size());
  const int x = std::clamp(rect.x - kHalo, 0, page.size().width - 1);
  const int y = std::clamp(rect.y - kHalo, 0, page.size().height - 1);
  const Bitmap part = page.part({x, y, rect.width + 2 * kHalo, rect.height + 2 * kHalo});
  return {Bitmap(pixAddBorder(part, kMargin, 255)), x - kMargin, y - kMargin};
}

}  // namespace fovea::documents
