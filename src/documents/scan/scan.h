#pragma once

#include <span>
#include <vector>

#include "documents/scan/projection.h"
#include "fovea/documents/page.h"
#include "fovea/types/pixels.h"

namespace fovea::documents {

/// Where a page has marks that are not noise, shade or a scanner's border.
struct Ink {
  std::vector<Box> marks;        ///< about a word or a drawing each; rules and table lines are left out
  std::vector<Box> phrases;      ///< level runs of letters, the longest first
  int lines = 0;                 ///< at least as many as the lines of text, in all columns together
  float letter_height = 0.005F;  ///< of a usual letter, as a fraction of the page's
  float aspect = 0.707F;         ///< the page's width over its height
};

/// A page made ready for reading.
struct Scan {
  RgbImage pixels;  ///< untouched if the page was upright and straight
  bool is_blank = false;
  int turn = 0;  ///< as in Page
  float skew = 0;
  Projection to_original;
  Ink ink;
  Ink sideways_ink;  ///< once the page is turned by a further 90 degrees
};

/// Recognises a blank page, and straightens a skewed one, whichever way up it is.
Scan straightened_scan(RgbImage page);
/// Only recognises a blank page and finds the ink.
Scan scan_as_it_is(RgbImage page);
/// Clockwise. Fails unless `turn` is a multiple of 90 degrees.
Scan turned(Scan scan, int turn);

/// The whole of an upright page or, if it is so tall that a model would not see its letters, pieces that are
/// cut between lines.
std::vector<Box> pieces_of(const Scan& scan);

/// Runs of marks, at least a few words each, that lie in none of `boxes`. A lone page number does not count.
std::vector<Box> uncovered_ink(const Ink& ink, std::span<const Box> boxes);

/// The long, thin lines of a straight page, as of its tables.
std::vector<Box> rules_of(const RgbImage& page);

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

inline Box on_page(const Box& box, const Box& frame) {
  return {on_page(box.top_left, frame), on_page(box.bottom_right, frame)};
}

/// Paints over the dot leaders of an upright table of contents, and returns how many it found. A page with
/// only a few rows of dots is left as it is.
int erase_leaders(RgbImage& page);

}  // namespace fovea::documents
