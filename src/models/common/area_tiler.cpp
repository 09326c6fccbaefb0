#include "models/common/area_tiler.h"

#include <algorithm>
#include <tuple>

#include "base/error.h"
#include "models/common/area_resize.h"
#include "models/common/settings.h"

namespace fovea {
namespace {

// Qwen allows 16,384, which takes a CPU many minutes for a phone's photo.
constexpr int kDefaultAreaTokens = 2048;
constexpr int kMostAreaTokens = 65536;
constexpr int kLargestAspect = 200;

}  // namespace

AreaLimits read_area_limits(const Config& image_settings, AreaLimits usual, int frames) {
  const Config size = image_settings.section("size");
  const auto read = [&](const char* key, const char* size_key, double fallback) {
    const double area = image_settings.get(key, size.get(size_key, size.get(key, fallback)) / frames);
    if (area < 1) image_settings.reject(key, "must be at least 1");
    return area;
  };
  return {read("min_pixels", "shortest_edge", usual.fewest_pixels),
          read("max_pixels", "longest_edge", usual.most_pixels)};
}

AreaTiler::AreaTiler(int unit, AreaLimits limits, const Config& image_settings, SliverRule enlarge_sliver)
    : unit_(unit),
      most_pixels_(std::min(limits.most_pixels, area_of(kMostAreaTokens))),
      fewest_pixels_(limits.fewest_pixels),
      filter_(read_filter(image_settings, Filter::bicubic)),
      enlarge_sliver_(enlarge_sliver) {
  require_flag(image_settings, "do_resize", true);
}

std::vector<Tile> AreaTiler::cut(const RgbImage& image, const ImagePlan& plan, ThreadPool* pool) const {
  return {to_tile(resize(image, plan.resized, filter_, pool))};
}

Size AreaTiler::grid_within(Size image, double fewest, double most) const {
  double width = image.width;
  double height = image.height;
  if (enlarge_sliver_ != nullptr && std::min(width, height) < unit_)
    std::tie(width, height) = enlarge_sliver_(width, height, unit_);
  if (std::max(width, height) / std::min(width, height) > kLargestAspect) {
    fail("{}x{} pixels is too thin for this model: one side may be at most {} times the other", image.width,
         image.height, kLargestAspect);
  }
  return grid_for_area({static_cast<int>(width), static_cast<int>(height)}, unit_, std::min(fewest, most),
                       most);
}

ImagePlan AreaTiler::plan_of(Size grid) const {
  return single_tile_plan({grid.width * unit_, grid.height * unit_}, grid, unit_);
}

ImagePlan AreaTiler::plan_at(Size image, int detail) const {
  const Size makers = grid_within(image, fewest_pixels_, most_pixels_);
  const int tokens = makers.width * makers.height;
  if (detail == 2 || tokens <= kDefaultAreaTokens) return plan_of(makers);
  ImagePlan plan = plan_of(grid_within(image, fewest_pixels_, area_of(kDefaultAreaTokens)));
  plan.notice = fmt::format(
      "scaled down from {}x{} to {}x{} pixels, which is {} tokens; the model's full detail needs a limit "
      "of {} image tokens",
      image.width, image.height, plan.resized.width, plan.resized.height, plan.tokens(), tokens);
  return plan;
}

void AreaTiler::raise_to(int tokens, Size image, DetailLevel& step) const {
  if (step.plan.tokens() >= tokens) return;
  const Size raised = grid_scaled_up_to(image, unit_, std::min(area_of(tokens), most_pixels_));
  const Size makers = grid_within(image, fewest_pixels_, most_pixels_);
  // A picture that the default budget scaled down goes only as far back up as was asked.
  const bool takes_makers =
      !step.plan.notice.empty() && makers.width * makers.height <= raised.width * raised.height;
  step.plan = plan_of(takes_makers ? makers : raised);
}

void AreaTiler::lower_to(int tokens, Size image, DetailLevel& step) const {
  if (step.plan.tokens() <= tokens) return;
  tokens = std::max(tokens, 1);
  // Enlarging rounds up, and a sliver keeps one token across, so either may still be too many.
  Size grid = grid_within(image, fewest_pixels_, area_of(tokens));
  if (grid.width * grid.height > tokens) grid = grid_scaled_to(image, unit_, area_of(tokens));
  while (grid.width * grid.height > tokens) --(grid.width > grid.height ? grid.width : grid.height);
  step.plan = plan_of(grid);
}

}  // namespace fovea
