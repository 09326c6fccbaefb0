#include "documents/scan/scan.h"

#include <algorithm>
#include <cmath>

#include "documents/scan/ink_mask.h"
#include "documents/scan/rows.h"

namespace fovea::documents {
namespace {

constexpr int kLargestDot = 8;
constexpr int kWidestDotGap = 30;
constexpr int kFewestDots = 4;  // more than an ellipsis
constexpr int kDotsInALongLeader = 10;
constexpr int kFewestLongLeaders = 5;

struct Leader {
  Rect bounds;
  int dots = 0;
};

/// Runs of dots with nothing else between or above them, which sets them apart from decimal points.
std::vector<Leader> find_leaders(const Bitmap& mask) {
  constexpr int kLetterHeight = 10;
  std::vector<Rect> dots = mask.components();
  std::erase_if(dots, [](const Rect& part) { return longer_side(part) > kLargestDot; });
  std::vector<Leader> leaders;
  for (const RectRow& row : find_rows(std::move(dots), {.pixels = kWidestDotGap})) {
    const Rect* last = nullptr;
    for (const Rect& dot : row.parts) {
      const int top = std::max(0, dot.y - kLetterHeight);
      const Rect above{last != nullptr ? last->x : dot.x, top, last != nullptr ? right_of(dot) - last->x : 0,
                       dot.y - 2 - top};
      if (last == nullptr || above.height < 1 || mask.count(above) > kLargestDot) leaders.push_back({dot});
      Leader& leader = leaders.back();
      leader.bounds.width = right_of(dot) - leader.bounds.x;
      ++leader.dots;
      last = &dot;
    }
  }
  std::erase_if(leaders, [](const Leader& leader) { return leader.dots < kFewestDots; });
  return leaders;
}

/// Fills `rect` with the row of paper just above it.
void paint_over(RgbImage& page, const Rect& rect, double scale) {
  constexpr int kHalo = 2;
  const auto at = [&](int length, int most) {
    return std::clamp(static_cast<int>(std::lround(length * scale)), 0, most);
  };
  const auto [width, height] = page.size;
  const std::ptrdiff_t left = at(rect.x - kHalo, width), right = at(right_of(rect) + kHalo, width);
  const std::ptrdiff_t top = at(rect.y - kHalo, height - 1), bottom = at(bottom_of(rect) + kHalo, height);
  const auto paper = page.pixels.begin() + 3 * (top * width + left);
  for (std::ptrdiff_t y = top + 1; y < bottom; ++y)
    std::copy_n(paper, 3 * (right - left), paper + 3 * (y - top) * width);
}

}  // namespace

int erase_leaders(RgbImage& page) {
  constexpr int kSmallestPage = 200;
  if (std::min(page.size.width, page.size.height) < kSmallestPage) return 0;
  const Bitmap mask = ink_mask(working_grey(page));
  const std::vector<Leader> leaders = find_leaders(mask);
  const auto is_long = [](const Leader& leader) { return leader.dots >= kDotsInALongLeader; };
  if (std::ranges::count_if(leaders, is_long) < kFewestLongLeaders) return 0;
  const double scale = static_cast<double>(page.size.width) / mask.size().width;
  for (const Leader& leader : leaders) paint_over(page, leader.bounds, scale);
  return static_cast<int>(leaders.size());
}

}  // namespace fovea::documents
