#include <algorithm>
#include <cmath>

#include "models/common/settings.h"
#include "models/gemma4/gemma4.h"

namespace fovea::gemma4 {
namespace {

constexpr int kBudgetCount = std::size(kBudgets);

/// The picture is one tile, scaled up or down to fill a budget of tokens. Detail counts the budgets.
class BudgetTiler final : public Tiler {
 public:
  BudgetTiler(const Config& config, const Config& settings)
      : geometry_(config), filter_(read_filter(settings, Filter::bicubic)) {
    require_flag(settings, "do_resize", true);
    require_flag(settings, "do_normalize", false);
    require_unit_range(settings);
    usual_ = 1 + read_budget_index(geometry_, settings, 280);
  }

  std::vector<Tile> cut(const RgbImage& image, const ImagePlan& plan, ThreadPool* pool) const override {
    return {to_tile(resize(image, plan.resized, filter_, pool))};
  }

 private:
  DetailRange detail_range() const override { return {usual_, kBudgetCount, true}; }

  ImagePlan plan_at(Size image, int detail) const override {
    return plan_for_budget(geometry_, image, kBudgets[detail - 1]);
  }

  Gemma4Geometry geometry_;
  Filter filter_;
  int usual_ = 0;
};

}  // namespace

Gemma4Geometry::Gemma4Geometry(const Config& config)
    : patch(tower_config(config).size("patch_size")), pool(tower_config(config).size("pooling_kernel_size")) {
  if (patch > 64) tower_config(config).reject("patch_size", "must be at most 64");
  if (pool > 8) tower_config(config).reject("pooling_kernel_size", "must be at most 8");
}

int read_budget_index(const Gemma4Geometry& geometry, const Config& settings, int usual_tokens) {
  for (const auto& [key, size] :
       {std::pair("patch_size", geometry.patch), {"pooling_kernel_size", geometry.pool}}) {
    if (settings.size(key, size) != size)
      settings.reject(key, "must equal that of vision_config in config.json");
  }
  const int* budget = std::ranges::find(kBudgets, settings.size("max_soft_tokens", usual_tokens));
  if (budget == std::end(kBudgets))
    settings.reject("max_soft_tokens", fmt::format("must be one of {}", fmt::join(kBudgets, ", ")));
  return static_cast<int>(budget - kBudgets);
}

ImagePlan plan_for_budget(const Gemma4Geometry& geometry, Size image, int budget) {
  const int unit = geometry.patch * geometry.pool;
  // In the reference's order of operations, since a side often lands on a whole number.
  const double factor = std::sqrt(static_cast<double>(budget) * unit * unit /
                                  (static_cast<double>(image.width) * image.height));
  Size grid{static_cast<int>(factor * image.width / unit), static_cast<int>(factor * image.height / unit)};
  if (grid.height == 0) grid = {std::min(image.width / image.height, budget), 1};
  if (grid.width == 0) grid = {1, std::min(image.height / image.width, budget)};
  return single_tile_plan({grid.width * unit, grid.height * unit}, grid, unit);
}

std::unique_ptr<Tiler> load_tiler(const ModelFolder& folder) {
  return std::make_unique<BudgetTiler>(folder.config("config.json"), read_image_settings(folder));
}

}  // namespace fovea::gemma4
