#pragma once

#include <allheaders.h>

#include <memory>
#include <vector>

#include "fovea/types/pixels.h"

namespace fovea::documents {

/// Owns one of Leptonica's images. It counts references without a lock, so each stays on one thread.
class Bitmap {
 public:
  /// Cleared.
  Bitmap(Size size, int depth);
  /// Takes the result of a call, and fails if there is none.
  explicit Bitmap(PIX* pix);

  operator PIX*() const { return pix_.get(); }
  Size size() const { return {pixGetWidth(*this), pixGetHeight(*this)}; }
  l_uint32* row(int y) const { return pixGetData(*this) + static_cast<std::ptrdiff_t>(y) * pixGetWpl(*this); }

  /// The bounds of the connected parts of a mask.
  std::vector<Rect> components() const;
  /// A copy of the part within `rect`, which must meet the image.
  Bitmap part(Rect rect) const;
  /// How many pixels of a mask are set within `rect`.
  int count(const Rect& rect) const;

 private:
  std::unique_ptr<PIX, void (*)(PIX*)> pix_;
};

}  // namespace fovea::documents
