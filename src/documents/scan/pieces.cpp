#include "documents/scan/scan.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "image/layout.h"

namespace fovea::documents {
namespace {

/// How much the brightness changes along a few rows around `y`. It is least between two lines of text.
long detail_around(const RgbImage& page, int y, int rows) {
  long sum = 0;
  for (int row = std::max(0, y - rows); row <= std::min(page.size.height - 1, y + rows); ++row) {
    const std::uint8_t* green = pixel_at(page, 0, row) + 1;
    for (int x = 1; x < page.size.width; ++x, green += 3) sum += std::abs(green[3] - green[0]);
  }
  return sum;
}

}  // namespace

std::vector<Box> pieces_of(const Scan& scan) {
  // At 2,048 pixels, a small letter is then 10 high, as on a page of a book.
  constexpr float kLettersInAPiece = 200;
  constexpr float kShortestPiece = 1.33F, kTallestWholePage = 2;  // in widths
  constexpr int kMostPieces = 24;
  const auto [width, height] = scan.pixels.size;
  if (height <= kTallestWholePage * width || scan.ink.lines < 2) return {kWholePage};
  const float tallest = std::max(kLettersInAPiece * scan.ink.letter_height, kShortestPiece * scan.ink.aspect);
  const int count = std::min(kMostPieces, static_cast<int>(std::ceil(1 / tallest)));
  const int reach = height / count / 8;
  const int rows = std::clamp(static_cast<int>(scan.ink.letter_height * height / 4), 1, 8);

  std::vector<Box> pieces = {kWholePage};
  for (int piece = 1; piece < count; ++piece) {
    const int even = height * piece / count;
    std::pair best(detail_around(scan.pixels, even, rows), even);
    for (int y = even - reach; y <= even + reach; y += rows) {
      const long detail = detail_around(scan.pixels, y, rows);
      if (std::pair(detail, std::abs(y - even)) < std::pair(best.first, std::abs(best.second - even)))
        best = {detail, y};
    }
    const float cut = static_cast<float>(best.second) / static_cast<float>(height);
    pieces.back().bottom_right.y = cut;
    pieces.push_back({{0, cut}, {1, 1}});
  }
  return pieces;
}

}  // namespace fovea::documents
