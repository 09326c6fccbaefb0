#include "documents/scan/ink_mask.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>

namespace fovea::documents {
namespace {

/// Paper and contrast are judged in square cells of this side.
constexpr int kPaperCell = 4;
/// In grey levels. Show-through is fainter, and pencil is darker.
constexpr int kFaintestInk = 24;

/// Writes a row in which no pixel is much darker or lighter than all eight around it.
void write_without_specks(const std::uint8_t* above, const std::uint8_t* row, const std::uint8_t* below,
                          int width, l_uint32* out) {
  constexpr int kSpeck = 24;
  for (int x = 0; x < width; ++x) {
    const int left = x > 0 ? x - 1 : 1, right = x + 1 < width ? x + 1 : x - 1;
    std::uint8_t level = row[x];
    if (std::abs(level - row[left]) > kSpeck && std::abs(level - row[right]) > kSpeck) {
      const auto around = {above[left], above[x],    above[right], row[left],
                           row[right],  below[left], below[x],     below[right]};
      level = std::clamp(level, std::min(around), std::max(around));
    }
    SET_DATA_BYTE(out, x, level);
  }
}

/// The standard deviation, from pixels far enough apart that blur has not made them alike.
float noise_level(const Bitmap& grey) {
  constexpr int kApart = 5;
  const auto [width, height] = grey.size();
  std::vector<int> differences;
  for (int y = 0; y < height; y += 11) {
    const l_uint32* row = grey.row(y);
    for (int x = kApart; x < width; x += 11) {
      differences.push_back(std::abs(GET_DATA_BYTE(row, x) - GET_DATA_BYTE(row, x - kApart)));
    }
  }
  const auto median = differences.begin() + std::ssize(differences) / 2;
  std::ranges::nth_element(differences, median);
  return static_cast<float>(*median);
}

/// For each cell, the level below which a pixel is ink.
Bitmap ink_thresholds(const Bitmap& grey, int least_contrast) {
  // A closing wipes out strokes and keeps the edges of shadows and borders where they are.
  const Bitmap means(pixScaleAreaMap2(Bitmap(pixScaleAreaMap2(grey))));
  Bitmap levels(pixErodeGray3(Bitmap(pixCloseGray(means, 15, 15)), 3, 3));
  const Bitmap darkest(
      pixErodeGray3(Bitmap(pixScaleGrayMinMax(grey, kPaperCell, kPaperCell, L_CHOOSE_MIN)), 3, 3));
  const auto [width, height] = levels.size();
  for (int y = 0; y < height; ++y) {
    l_uint32* row = levels.row(y);
    const l_uint32* dark = darkest.row(y);
    for (int x = 0; x < width; ++x) {
      const int paper = GET_DATA_BYTE(row, x);
      SET_DATA_BYTE(row, x,
                    std::max(0, paper - std::max(least_contrast, (paper - GET_DATA_BYTE(dark, x)) / 4)));
    }
  }
  return levels;
}

Bitmap darker_than_paper(const Bitmap& grey, float noise) {
  // The cap is for a page that is mostly photo, whose detail passes for noise.
  const Bitmap thresholds =
      ink_thresholds(grey, std::clamp(static_cast<int>(4.5f * noise), kFaintestInk, 64));
  const auto [width, height] = grey.size();
  const Size cells = thresholds.size();
  Bitmap mask(grey.size(), 1);
  for (int y = 0; y < height; ++y) {
    const l_uint32* levels = grey.row(y);
    const l_uint32* limits = thresholds.row(std::min(y / kPaperCell, cells.height - 1));
    l_uint32* bits = mask.row(y);
    for (int x = 0; x < width; ++x) {
      const int cell = std::min(x / kPaperCell, cells.width - 1);
      if (GET_DATA_BYTE(levels, x) < GET_DATA_BYTE(limits, cell)) SET_DATA_BIT(bits, x);
    }
  }
  return mask;
}

}  // namespace

Bitmap working_grey(const RgbImage& page) {
  const auto [width, height] = page.size;
  std::vector<std::uint8_t> levels(page.pixels.size() / 3);
  // Equal weights, or yellow ink would hardly show.
  for (const std::uint8_t* pixel = page.pixels.data(); std::uint8_t & level : levels) {
    level = (pixel[0] + pixel[1] + pixel[2]) / 3;
    pixel += 3;
  }
  Bitmap grey(page.size, 8);
  const auto row = [&](std::size_t y) { return &levels[y * page.size.width]; };
  for (int y = 0; y < height; ++y) {
    write_without_specks(row(y > 0 ? y - 1 : 1), row(y), row(y + 1 < height ? y + 1 : y - 1), width,
                         grey.row(y));
  }

  const float scale = std::min(2.0f, std::sqrt(2048 * 1448 / static_cast<float>(levels.size())));
  if (scale > 0.8f && scale < 1.25f) return grey;
  return Bitmap(pixScaleGeneral(grey, scale, scale, 0, 0));
}

bool has_light_ink(const Bitmap& grey) {
  // Ink is the rarer side of a neighbourhood, and so lies further from its mean.
  const Bitmap small(pixScaleByIntSampling(grey, 3));
  const Bitmap means(pixBlockconv(small, 5, 5));
  const auto [width, height] = small.size();
  long long skewness = 0, light_paper = 0;
  for (int y = height / 10; y < height - height / 10; ++y) {
    const l_uint32 *levels = small.row(y), *around = means.row(y);
    for (int x = width / 10; x < width - width / 10; ++x) {
      const int deviation = GET_DATA_BYTE(levels, x) - GET_DATA_BYTE(around, x);
      skewness += deviation * deviation * deviation;
      light_paper += GET_DATA_BYTE(levels, x) > 200 ? 1 : -1;
    }
  }
  return skewness > 0 && light_paper < 0;
}

Bitmap ink_mask(const Bitmap& grey) {
  const float noise = noise_level(grey);
  if (noise < 5) return darker_than_paper(grey, noise);
  const Bitmap smooth(pixBlockconv(grey, 1, 1));
  return darker_than_paper(smooth, noise_level(smooth));
}

Bitmap rules_in(const Bitmap& mask, bool are_level) {
  constexpr int kShortestRule = 81;
  // Thickened first, since a scanned or straightened line wavers.
  const Bitmap thick(pixDilateBrick(nullptr, mask, are_level ? 1 : 2, are_level ? 2 : 1));
  return Bitmap(
      pixOpenCompBrick(nullptr, thick, are_level ? kShortestRule : 1, are_level ? 1 : kShortestRule));
}

Bitmap without_rules(const Bitmap& mask) {
  Bitmap rest(pixCopy(nullptr, mask));
  for (const bool are_level : {true, false})
    pixSubtract(rest, rest, Bitmap(pixDilateBrick(nullptr, rules_in(mask, are_level), 3, 3)));
  return rest;
}

}  // namespace fovea::documents
