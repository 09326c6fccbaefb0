#include "models/tiler.h"

#include <algorithm>
#include <climits>

#include "base/error.h"

namespace fovea {

ImagePlan Tiler::plan(Size image, const ImageBudget& limits, const ImageBudget& request) const {
  if (image.width < 1 || image.height < 1) fail("an image cannot be {}x{} pixels", image.width, image.height);
  const int least = limits.min_tokens.value_or(0);
  const int most = limits.max_tokens.value_or(INT_MAX);
  if (least > most)
    fail({remedy::lower(Setting::image_min_tokens), remedy::raise(Setting::image_max_tokens)},
         "an image cannot have at least {} tokens and at most {}", least, most);

  const DetailRange range = detail_range();
  const int first_detail = range.fills_budget && limits.max_tokens ? range.most : range.usual;
  DetailLevel step{first_detail, plan_at(image, first_detail)};
  raise_to(least, image, step);
  lower_to(most, image, step);
  if (step.plan.tokens() > most) {
    fail({remedy::raise(Setting::image_max_tokens)},
         "this model needs at least {} tokens for an image, but the limit is {}", step.plan.tokens(), most);
  }

  if (request.min_tokens > step.plan.tokens()) {
    const int ceiling = std::max(step.plan.tokens(), most_tokens(limits));
    raise_to(std::min(*request.min_tokens, ceiling), image, step);
    lower_to(ceiling, image, step);
  }
  const int asked = request.max_tokens.value_or(INT_MAX);
  lower_to(asked, image, step);
  if (step.plan.tokens() > asked)
    fail("this model needs at least {} tokens for an image, but the budget is {}", step.plan.tokens(), asked);
  return limits.low_detail || request.low_detail ? quartered(image, std::move(step)) : std::move(step.plan);
}

ImagePlan Tiler::largest_plan(const ImageBudget& limits) const {
  constexpr int kLargeSide = 8192;
  return plan({kLargeSide, kLargeSide}, {limits.min_tokens, limits.max_tokens});
}

void Tiler::raise_to(int tokens, Size image, DetailLevel& step) const {
  for (int detail = step.detail + 1; step.plan.tokens() < tokens && detail <= detail_range().most; ++detail) {
    ImagePlan other = plan_at(image, detail);
    if (other.tokens() > step.plan.tokens()) step = {detail, std::move(other)};
  }
}

void Tiler::lower_to(int tokens, Size image, DetailLevel& step) const {
  while (step.plan.tokens() > tokens && step.detail > 1) step.plan = plan_at(image, --step.detail);
}

ImagePlan Tiler::quartered(Size image, DetailLevel step) const {
  try {
    lower_to(step.plan.tokens() / 4, image, step);
  } catch (const Error&) {
    return std::move(step.plan);  // the next would be too thin
  }
  return std::move(step.plan);
}

std::vector<Rect> grid_places(Size grid, int side) {
  std::vector<Rect> places;
  for (int y = 0; y < grid.height; ++y) {
    for (int x = 0; x < grid.width; ++x) places.push_back({x * side, y * side, side, side});
  }
  return places;
}

ImagePlan single_tile_plan(Size resized, Size grid, int unit) {
  ImagePlan plan{.resized = resized, .grid = grid, .tiles = {{0, 0, grid.width * unit, grid.height * unit}}};
  for (int row = 0; row < grid.width * grid.height; ++row) plan.rows.push_back({0, row});
  return plan;
}

void fail_too_thin(Size image, Size resized, int shortest_side) {
  fail("{}x{} pixels is too thin for this model: it would shrink to {}x{}, and a side must keep at least {}",
       image.width, image.height, resized.width, resized.height, shortest_side);
}

}  // namespace fovea
