#pragma once

#include <optional>
#include <span>
#include <vector>

#include "fovea/documents/page.h"
#include "fovea/types/pixels.h"

namespace fovea::documents {

/// Where a page has marks that are not noise, shade or a scanner's border.
struct Ink {
  std::vector<Box> marks;  ///< about a word or a drawing each; rules and table lines are left out
  int lines = 0;           ///< at least as many as the lines of text, in all columns together
  int prose_lines = 0;     ///< those that are surely several words, and no detail of a photo
  float aspect = 0.707f;   ///< the page's width over its height
};

/// A page made ready for a model.
struct Scan {
  RgbImage pixels;  ///< untouched if the page was upright and straight
  bool is_blank = false;
  int turn = 0;  ///< as in Page
  float skew = 0;
  bool is_turn_certain = true;  ///< false if the ink does not show which way is up
  Ink ink;
};

/// Recognises a blank page, sets a turned one upright and straightens a skewed one.
/// A `turn`, in degrees, replaces the one that would be detected.
Scan prepare_scan(RgbImage page, std::optional<int> turn = std::nullopt);
/// Only recognises a blank page and finds the ink.
Scan scan_as_it_is(RgbImage page);

/// Runs of marks, at least a few words each, that lie in none of `boxes`. A lone page number does not count.
std::vector<Box> uncovered_ink(const Ink& ink, std::span<const Box> boxes);

/// At least one pixel.
RgbImage crop(const RgbImage& page, const Box& box);

inline constexpr Box kWholePage{{0, 0}, {1, 1}};

/// The page without most of its empty margins. It is at least four fifths of each side, and no wider than 3:4
/// where it can be, since a wider page costs another column of tiles.
Box without_margins(const RgbImage& page);

/// Where a point of `frame` lies on the whole page.
inline Point on_page(Point point, const Box& frame) {
  return {frame.top_left.x + point.x * (frame.bottom_right.x - frame.top_left.x),
          frame.top_left.y + point.y * (frame.bottom_right.y - frame.top_left.y)};
}

/// Paints over the dot leaders of an upright table of contents, and returns how many it found. A page with
/// only a few rows of dots is left as it is.
int erase_leaders(RgbImage& page);

}  // namespace fovea::documents
