#pragma once

#include <span>
#include <vector>

#include "documents/scan/bitmap.h"
#include "documents/scan/scan.h"
#include "fovea/types/pixels.h"

namespace fovea::documents {

// The steps that scan.cpp takes to prepare a page, in order.

/// Whether a mask, whose components are `parts`, holds a letter or a word and not just dirt.
bool has_writing(const Bitmap& mask, std::span<const Rect> parts);

/// Whether many of `parts` lie in rows, like the fragments of text that is too faint or too small to show
/// letters.
bool has_traces_of_text(std::vector<Rect> parts, Size page);

/// Whether the middle of the page holds what a mask misses: a photo, a large shape, or one colour on another.
bool has_shapes(const RgbImage& page);

struct Slope {
  /// Degrees clockwise that make the lines level or upright; 0 if they nearly are, or if unsure.
  float skew = 0;
  bool has_sideways_rows = false;  ///< ink and paper clearly alternate from left to right
};

Slope find_slope(const Bitmap& mask);

/// Rotated about its middle, on a canvas of the same shape that is just large enough for the ink among
/// `parts`.
Bitmap straightened_mask(const Bitmap& mask, std::span<const Rect> parts, float skew);

struct TurnGuess {
  int turn = 0;  ///< degrees clockwise
  bool is_certain = false;
  bool has_lines = false;  ///< of text, along either axis
};

/// From the components of a page that has no skew.
TurnGuess guess_turn(const std::vector<Rect>& parts, Size page);

/// Clockwise, by a multiple of 90 degrees.
RgbImage turned(RgbImage page, int turn);

/// Clockwise about its middle, on a canvas of the paper's colour.
RgbImage rotated(const RgbImage& page, float degrees, Size canvas);

/// From the components of an upright page without its rules.
Ink gather_ink(std::vector<Rect> parts, Size page);

}  // namespace fovea::documents
