#include "models/common/area_tiler.h"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "base/error.h"
#include "models/common/area_resize.h"
#include "models/common/settings.h"

namespace fovea {
namespace {

// Qwen allows 16,384, which takes a CPU many minutes for a phone's photo.
constexpr int kDefaultAreaTokens = 2048;
constexpr int kLargestAspect = 200;

}  // namespace

double read_area(const Config& settings, const char* key, const char* size_key, double fallback, int frames) {
  const Config size = settings.section("size");
  const double area = settings.get(key, size.get(size_key, size.get(key, fallback)) / frames);
  if (area < 1) settings.reject(key, "must be at least 1");
  return area;
}

AreaLimits read_area_limits(const Config& image_settings, AreaLimits usual, int frames) {
  return {read_area(image_settings, "min_pixels", "shortest_edge", usual.fewest_pixels, frames),
          read_area(image_settings, "max_pixels", "longest_edge", usual.most_pixels, frames)};
}

std::pair<double, double> truncated_sliver(double width, double height, int unit) {
  const double scale = unit / std::min(width, height);
  return {std::trunc(width * scale), std::trunc(height * scale)};
}

Size usable_size(Size image, int unit, SliverRule enlarge_sliver) {
  double width = image.width;
  double height = image.height;
  if (enlarge_sliver != nullptr && std::min(width, height) < unit)
    std::tie(width, height) = enlarge_sliver(width, height, unit);
  if (std::max(width, height) / std::min(width, height) > kLargestAspect) {
    fail("{}x{} pixels is too thin for this model: one side may be at most {} times the other", image.width,
         image.height, kLargestAspect);
  }
  return {static_cast<int>(width), static_cast<int>(height)};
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
  return grid_for_area(usable_size(image, unit_, enlarge_sliver_), unit_, std::min(fewest, most), most);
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
  step.plan = plan_of(grid_trimmed_to(grid, tokens));
}

}  // namespace fovea
