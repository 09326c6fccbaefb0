#include "documents/render_side.h"

#include <algorithm>

namespace fovea::documents {

int render_side(const Model& model, const ImageBudget& budget) {
  constexpr Size kA4{1654, 2339};  // at 200 dpi, for models that take a picture of any size
  constexpr int kLeastForInk = 1024;
  const Size used = model.image_cost(kA4, budget).size;

  // A model that squeezes the page into a square still needs that width.
  const int for_width = used.width * kA4.height / kA4.width;
  return std::max(kLeastForInk, for_width > used.height * 1.05 ? for_width : used.height);
}

}  // namespace fovea::documents
