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
  int detail = range.usual;
  ImagePlan result = plan_at(image, detail);
  while (result.tokens() < least && detail < range.most) result = plan_at(image, ++detail);
  while (result.tokens() > most && detail > 1) result = plan_at(image, --detail);
  if (result.tokens() > most) {
    fail("this model needs at least {} tokens for a {}x{} image; raise --image-max-tokens from {}",
         result.tokens(), image.width, image.height, most);
  }
  return result;
}

}  // namespace fovea
