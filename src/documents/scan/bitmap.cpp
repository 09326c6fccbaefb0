#include "documents/scan/bitmap.h"

#include "fovea/types/error.h"

namespace fovea::documents {
namespace {

/// Every use of Leptonica starts here, so this is where its messages are turned off.
PIX* create_pix(Size size, int depth) {
  [[maybe_unused]] static const int kSilenced = setMsgSeverity(L_SEVERITY_NONE);
  return pixCreate(size.width, size.height, depth);
}

template <typename Result>
Result* require_allocated(Result* result) {
  if (result == nullptr) throw EngineFailure("there is not enough memory to prepare the page");
  return result;
}

}  // namespace

Bitmap::Bitmap(Size size, int depth) : Bitmap(create_pix(size, depth)) {}

Bitmap::Bitmap(PIX* pix) : pix_(require_allocated(pix), [](PIX* owned) { pixDestroy(&owned); }) {}

std::vector<Rect> Bitmap::components() const {
  const std::unique_ptr<BOXA, void (*)(BOXA*)> boxes(require_allocated(pixConnCompBB(*this, 8)),
                                                     [](BOXA* owned) { boxaDestroy(&owned); });
  std::vector<Rect> rects(boxaGetCount(boxes.get()));
  for (int index = 0; Rect & rect : rects) {
    boxaGetBoxGeometry(boxes.get(), index++, &rect.x, &rect.y, &rect.width, &rect.height);
  }
  return rects;
}

Bitmap Bitmap::part(Rect rect) const {
  BOX box{rect.x, rect.y, rect.width, rect.height, 1};
  return Bitmap(pixClipRectangle(*this, &box, nullptr));
}

int Bitmap::count(const Rect& rect) const {
  int set = 0;
  for (int y = rect.y; y < rect.y + rect.height; ++y) {
    const l_uint32* bits = row(y);
    for (int x = rect.x; x < rect.x + rect.width; ++x) set += GET_DATA_BIT(bits, x);
  }
  return set;
}

}  // namespace fovea::documents
