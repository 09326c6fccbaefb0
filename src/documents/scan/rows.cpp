#include "documents/scan/rows.h"

#include <algorithm>

namespace fovea::documents {
namespace {

Rect bounds_of_both(const Rect& a, const Rect& b) {
  const int x = std::min(a.x, b.x), y = std::min(a.y, b.y);
  return {x, y, std::max(right_of(a), right_of(b)) - x, std::max(bottom_of(a), bottom_of(b)) - y};
}

/// A drawing or a brace beside a line is no part of it.
constexpr int kMostHeightRatio = 3;

/// The height that `next` shares with the end of `row`, or 0 if it does not continue it.
int shared_height(const RectRow& row, const Rect& next, RowGap gap) {
  // The last two parts, since the last alone may be a comma or a quotation mark.
  const Rect end =
      bounds_of_both(row.parts.back(), row.parts[std::max<std::size_t>(row.parts.size(), 2) - 2]);
  const auto [lower, taller] = std::minmax(end.height, next.height);
  const int shared = std::min(bottom_of(end), bottom_of(next)) - std::max(end.y, next.y);
  const bool is_near = next.x - right_of(row.bounds) <= gap.pixels + static_cast<int>(gap.heights * taller);
  return is_near && 2 * shared >= lower && taller <= kMostHeightRatio * std::max(lower, 12) ? shared : 0;
}

}  // namespace

int longer_side(const Rect& rect) {
  return std::max(rect.width, rect.height);
}

int shorter_side(const Rect& rect) {
  return std::min(rect.width, rect.height);
}

std::vector<Rect> turned(std::vector<Rect> rects, Size page, int turn) {
  for (; turn > 0; turn -= 90, page = {page.height, page.width}) {
    for (Rect& rect : rects) rect = {page.height - bottom_of(rect), rect.x, rect.height, rect.width};
  }
  return rects;
}

std::vector<RectRow> find_rows(std::vector<Rect> rects, RowGap gap) {
  std::ranges::stable_sort(rects, {}, &Rect::x);
  std::vector<RectRow> rows;
  std::vector<std::size_t> within_reach;
  for (const Rect& rect : rects) {
    std::erase_if(within_reach, [&](std::size_t index) {
      const Rect& bounds = rows[index].bounds;
      return rect.x - right_of(bounds) >
             gap.pixels + static_cast<int>(gap.heights * kMostHeightRatio * bounds.height);
    });
    RectRow* best = nullptr;
    for (int most = 0; const std::size_t index : within_reach) {
      RectRow& row = rows[index];
      if (rect.y >= bottom_of(row.bounds) || bottom_of(rect) <= row.bounds.y) continue;
      if (const int shared = shared_height(row, rect, gap); shared > most) {
        most = shared;
        best = &row;
      }
    }
    if (best == nullptr) {
      within_reach.push_back(rows.size());
      rows.push_back({rect, {rect}});
    } else {
      best->bounds = bounds_of_both(best->bounds, rect);
      best->parts.push_back(rect);
    }
  }
  return rows;
}

}  // namespace fovea::documents
