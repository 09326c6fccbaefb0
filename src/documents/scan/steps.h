#pragma once

#include <functional>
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

/// Degrees clockwise that make the lines level or upright; 0 if they nearly are, or if unsure.
float find_skew(const Bitmap& mask);

/// Rotated about its middle, on a canvas of the same shape that is just large enough for the ink among
/// `parts`.
Bitmap straightened_mask(const Bitmap& mask, std::span<const Rect> parts, float skew);

/// Whether the components of a page that has no skew make lines of text, along either axis.
bool has_lines_of_text(const std::vector<Rect>& parts, Size page);

/// Clockwise, by a multiple of 90 degrees.
RgbImage turned(RgbImage page, int turn);

/// Fills a canvas from the page. What lies outside the page, or is not kept, gets the paper's colour.
RgbImage projected(const RgbImage& page, const Projection& projection, Size canvas,
                   const std::function<bool(Point)>& keeps = {});

/// Where a canvas's corners lie on a page that is drawn on it, rotated clockwise about its middle.
Corners unrotated_corners(Size page, float degrees, Size canvas);

/// From the components of a straight page without its rules.
Ink gather_ink(std::vector<Rect> parts, Size page);

}  // namespace fovea::documents
