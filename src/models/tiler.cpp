#include "models/tiler.h"

#include <climits>

#include "base/error.h"

namespace fovea {

ImagePlan Tiler::plan(Size image, const ImageBudget& budget) const {
  if (image.width < 1 || image.height < 1) fail("an image cannot be {}x{} pixels", image.width, image.height);
  const int least = budget.min_tokens.value_or(0);
  const int most = budget.max_tokens.value_or(INT_MAX);
  if (least > most) fail("--image-min-tokens {} is above --image-max-tokens {}", least, most);

  const DetailRange range = detail_range();
  int detail = range.fills_budget && budget.max_tokens ? range.most : range.usual;
  ImagePlan result = plan_at(image, detail);
  for (int more = detail + 1; result.tokens() < least && more <= range.most; ++more) {
    ImagePlan other = plan_at(image, more);
    if (other.tokens() <= result.tokens()) continue;
    result = std::move(other);
    detail = more;
  }
  while (result.tokens() > most && detail > 1) result = plan_at(image, --detail);
  if (result.tokens() > most) {
    fail("this model needs at least {} tokens for an image; raise --image-max-tokens from {}",
         result.tokens(), most);
  }
  return result;
}

std::vector<Rect> grid_places(Size grid, int side) {
  std::vector<Rect> places;
  for (int y = 0; y < grid.height; ++y) {
    for (int x = 0; x < grid.width; ++x) places.push_back({x * side, y * side, side, side});
  }
  return places;
}

void fail_too_thin(Size image, Size resized, int shortest_side) {
  fail("{}x{} pixels is too thin for this model: it would shrink to {}x{}, and a side must keep at least {}",
       image.width, image.height, resized.width, resized.height, shortest_side);
}

}  // namespace fovea
