#pragma once

#include "documents/scan/bitmap.h"
#include "documents/scan/scan.h"

namespace fovea::documents {

/// A page as Tesseract reads it best: dark ink on white, whatever its colours and shade, with letters of the
/// size that a scan at 300 dpi gives. Neither side of `page` may be under 16 pixels.
Bitmap clean_page(const RgbImage& page, float letter_pixels);

/// A line's part of a clean page, with a white margin, and where that part's corner lies on the page.
struct LinePicture {
  Bitmap grey;
  int x = 0;
  int y = 0;
};

LinePicture line_picture(const Bitmap& page, const Box& line);

}  // namespace fovea::documents
