#pragma once

#include <Page.h>

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "pdf/protocol.h"

// What a page draws, in the file's order. Lengths are in points, from the top left of the page as it is
// shown.

namespace fovea::pdf {

struct Bounds {
  double left = 0;
  double top = 0;
  double right = 0;
  double bottom = 0;

  double width() const { return right - left; }
  double height() const { return bottom - top; }

  bool holds(const Bounds& other) const {
    return left <= other.left && top <= other.top && right >= other.right && bottom >= other.bottom;
  }

  /// Its width or height is negative if the two are apart.
  Bounds within(const Bounds& other) const {
    return {std::max(left, other.left), std::max(top, other.top), std::min(right, other.right),
            std::min(bottom, other.bottom)};
  }

  void add(double x, double y) {
    *this = {std::min(left, x), std::min(top, y), std::max(right, x), std::max(bottom, y)};
  }
};

struct Typeface {
  std::string name;  ///< in lower case, without a subset's prefix
  bool is_bold = false;
  bool is_italic = false;
  bool is_monospaced = false;
  bool is_maths = false;
  bool has_only_glyph_numbers = false;  ///< nothing says which letters its glyphs are
  double scale = 1;                     ///< from its nominal size to that of its letters
};

struct Glyph {
  std::u32string text;
  int typeface = 0;
  int angle = 0;     ///< of the writing direction, in degrees clockwise
  double start = 0;  ///< along that direction
  double end = 0;
  double baseline = 0;  ///< across it
  double size = 0;
  double advance = 0;  ///< the font's own, in ems
  bool is_vertical = false;
  bool is_thickened = false;  ///< stroked or drawn twice, to look bold
  bool is_clear = false;      ///< drawn without ink
  bool is_clipped = false;
  std::size_t covers_before = 0;  ///< how many of the page's covers were drawn before it

  /// From 0.8 of its size above the baseline to 0.2 below.
  Bounds bounds() const;
};

struct PageShape {
  ShapeKind kind = ShapeKind::rule;
  Bounds bounds;
};

struct PageContent {
  double width = 0;
  double height = 0;
  std::vector<Typeface> typefaces;
  std::vector<Glyph> glyphs;
  std::vector<PageShape> shapes;
  std::vector<Bounds> covers;  ///< opaque rectangles and pictures that were drawn after some text
};

PageContent content_of(Page& page);

}  // namespace fovea::pdf
