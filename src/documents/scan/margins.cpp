#include "documents/scan/scan.h"

#include <algorithm>
#include <cstdlib>

#include "fovea/io.h"

namespace fovea::documents {
namespace {

/// The bounds of all that differs, even faintly, from the paper colour at the corner. The small copy evens
/// out noise.
Box bounds_of_content(const RgbImage& page) {
  constexpr int kCells = 256;
  constexpr int kLeastContrast = 12;
  const RgbImage small = fit_within(page, kCells);
  const auto [width, height] = small.size;
  Box content{{1, 1}, {0, 0}};
  for (std::size_t i = 0; i < small.pixels.size(); ++i) {
    if (std::abs(small.pixels[i] - small.pixels[i % 3]) < kLeastContrast) continue;
    const int cell = static_cast<int>(i / 3);
    const auto at = [](int index, int count) {
      return static_cast<float>(index) / static_cast<float>(count);
    };
    content.top_left = {std::min(content.top_left.x, at(cell % width, width)),
                        std::min(content.top_left.y, at(cell / width, height))};
    content.bottom_right = {std::max(content.bottom_right.x, at(cell % width + 1, width)),
                            std::max(content.bottom_right.y, at(cell / width + 1, height))};
  }
  return content.top_left.x < content.bottom_right.x ? content : kWholePage;
}

/// Widens an interval about its middle, within 0 to 1.
void widen_to(float length, float& first, float& last) {
  length = std::clamp(length, last - first, 1.0F);
  first = std::clamp((first + last - length) / 2, 0.0F, 1 - length);
  last = first + length;
}

}  // namespace

Box without_margins(const RgbImage& page) {
  constexpr float kMargins = 0.06F;  // of the height, both together
  constexpr float kLeastShare = 0.8F;
  constexpr float kWidest = 0.748F;
  const float aspect = static_cast<float>(page.size.width) / static_cast<float>(page.size.height);
  Box frame = bounds_of_content(page);
  const float width =
      std::clamp(frame.bottom_right.x - frame.top_left.x + kMargins / aspect, kLeastShare, 1.0F);
  const float height = std::max(frame.bottom_right.y - frame.top_left.y + kMargins, kLeastShare);
  const float upright_height = width * aspect / kWidest;
  widen_to(width, frame.top_left.x, frame.bottom_right.x);
  widen_to(upright_height <= 1 ? std::max(height, upright_height) : height, frame.top_left.y,
           frame.bottom_right.y);
  return frame;
}

}  // namespace fovea::documents
