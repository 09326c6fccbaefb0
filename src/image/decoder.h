#pragma once

#include <memory>

#include "fovea/types/pixels.h"
#include "image/canvas.h"
#include "image/flatten.h"

// This folder turns image files into RGB, and resamples and encodes it. `format` recognises a file. That
// format's Decoder hands the stored rows to a Flattener, which makes them opaque 8-bit sRGB. `image` then
// turns the page upright and squares its pixels.

namespace fovea {

struct PageHeader {
  Size size;  ///< as stored
  Orientation orientation = Orientation::upright;
  double x_resolution = 0;  ///< in any unit, or 0 if the file does not say
  double y_resolution = 0;
};

/// Reads one file, which must outlive it. Any thread may call it, and no call waits for another.
class Decoder {
 public:
  virtual ~Decoder() = default;

  /// Pages or frames; at least 1.
  virtual int pages() const { return 1; }
  /// Fails beyond the limits on size.
  virtual PageHeader header(int page) const = 0;
  /// Fails if pixels are missing or corrupt.
  virtual void read(int page, Flattener& out) const = 0;
};

}  // namespace fovea
