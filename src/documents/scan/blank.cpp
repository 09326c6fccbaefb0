#include "documents/scan/steps.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>

#include "documents/scan/rows.h"

namespace fovea::documents {
namespace {

/// Whether all of `rect` lies within `share` of the page from one of its edges.
bool is_in_margin(const Rect& rect, Size page, double share) {
  return right_of(rect) < share * page.width || rect.x > (1 - share) * page.width ||
         bottom_of(rect) < share * page.height || rect.y > (1 - share) * page.height;
}

bool is_punch_hole(const Rect& rect, Size page) {
  return is_in_margin(rect, page, 0.13) && shorter_side(rect) >= 28 &&
         2 * longer_side(rect) < 3 * shorter_side(rect);
}

/// Dust is small, solid and roundish, where letters are made of strokes.
bool is_dust(const Bitmap& mask, const Rect& rect) {
  const int length = longer_side(rect);
  const bool has_size_of_dust = length < 16 || (length < 32 && 3 * length < 4 * shorter_side(rect));
  return length < 10 || (has_size_of_dust && length < 2 * shorter_side(rect) &&
                         mask.count(rect) > 0.55 * rect.width * rect.height);
}

/// Small letters can each pass for dust, but dust does not line up.
bool has_word(const std::vector<Rect>& letters, Size page) {
  return std::ranges::any_of(find_rows(letters, {.heights = 0.6f}), [&](const RectRow& row) {
    // The fringe of a ragged border does, but it is low.
    const int lowest = is_in_margin(row.bounds, page, 0.06) ? 12 : 6;
    const int tall =
        static_cast<int>(std::ranges::count_if(row.parts, [](const Rect& part) { return part.height >= 9; }));
    return row.bounds.height >= lowest && 2 * row.bounds.width >= 3 * row.bounds.height &&
           (row.parts.size() >= 3 || tall == 2);
  });
}

struct CrowdedRows {
  int rows = 0;
  std::size_t parts = 0;
};

CrowdedRows crowded_rows(std::vector<Rect> parts) {
  CrowdedRows crowded;
  for (const RectRow& row : find_rows(std::move(parts), {.pixels = 30})) {
    if (row.parts.size() < 8 || row.bounds.width < 8 * row.bounds.height) continue;
    ++crowded.rows;
    crowded.parts += row.parts.size();
  }
  return crowded;
}

using CellColour = std::array<int, 3>;

CellColour mean_colour(const RgbImage& page, int left, int top, int side) {
  CellColour sums{};
  for (int y = top; y < top + side; ++y) {
    const std::uint8_t* row = &page.pixels[(static_cast<std::size_t>(y) * page.size.width + left) * 3];
    for (int i = 0; i < 3 * side; ++i) sums[i % 3] += row[i];
  }
  for (int& sum : sums) sum /= side * side;
  return sums;
}

bool is_colour_edge(const CellColour& a, const CellColour& b) {
  return std::max({std::abs(a[0] - b[0]), std::abs(a[1] - b[1]), std::abs(a[2] - b[2])}) > 20;
}

}  // namespace

bool has_writing(const Bitmap& mask, std::span<const Rect> parts) {
  const Size page = mask.size();
  std::vector<Rect> letters;
  for (const Rect& part : parts) {
    const bool is_streak = shorter_side(part) < 8 && longer_side(part) > 8 * shorter_side(part);
    const bool is_border = longer_side(part) > 500;
    if (longer_side(part) < 5 || is_streak || is_border) continue;
    if (!is_in_margin(part, page, 0.04) && !is_punch_hole(part, page) && !is_dust(mask, part)) return true;
    letters.push_back(part);
  }
  return has_word(letters, page) || has_word(turned(letters, page, 90), {page.height, page.width});
}

bool has_traces_of_text(std::vector<Rect> parts, Size page) {
  std::erase_if(parts, [&](const Rect& part) { return is_in_margin(part, page, 0.04); });
  const CrowdedRows across = crowded_rows(parts), down = crowded_rows(turned(parts, page, 90));
  const auto [fewer, more] = std::minmax({across.rows, down.rows});
  // Dense dirt makes rows by chance, but as many one way as the other, and most of it lies outside them.
  return more >= 5 && (more > 3 * fewer || 3 * std::max(across.parts, down.parts) > parts.size());
}

bool has_shapes(const RgbImage& page) {
  // Cells of about a millimetre average noise away. Borders and punch holes lie in the tenth that is left
  // out.
  const int side = std::max(4, static_cast<int>(std::sqrt(page.pixels.size() / 3) / 200));
  const int left = page.size.width / 10, top = page.size.height / 10;
  const int width = (page.size.width - 2 * left) / side, height = (page.size.height - 2 * top) / side;
  std::vector<CellColour> cells;
  Bitmap edges({width, height}, 1);
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x) {
      cells.push_back(mean_colour(page, left + x * side, top + y * side, side));
      const auto here = cells.end() - 1;
      if ((x >= 2 && is_colour_edge(*here, *(here - 2))) ||
          (y >= 2 && is_colour_edge(*here, *(here - 2 * width)))) {
        pixSetPixel(edges, x, y, 1);
      }
    }
  }
  return std::ranges::any_of(edges.components(), [&](const Rect& edge) {
    const bool is_fold = (edge.width >= width - 2 || edge.height >= height - 2) &&
                         shorter_side(edge) <= std::min(width, height) / 15;
    return longer_side(edge) >= 10 && !is_fold;
  });
}

}  // namespace fovea::documents
