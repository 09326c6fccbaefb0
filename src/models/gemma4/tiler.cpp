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
      : geometry_(config),
        unit_(geometry_.patch * geometry_.pool),
        filter_(read_filter(settings, Filter::bicubic)) {
    require_flag(settings, "do_resize", true);
    require_flag(settings, "do_normalize", false);
    require_unit_range(settings);
    for (const auto& [key, size] :
         {std::pair("patch_size", geometry_.patch), {"pooling_kernel_size", geometry_.pool}}) {
      if (settings.size(key, size) != size)
        settings.reject(key, "must equal that of vision_config in config.json");
    }
    usual_ =
        1 + static_cast<int>(std::ranges::find(kBudgets, settings.size("max_soft_tokens", 280)) - kBudgets);
    if (usual_ > kBudgetCount)
      settings.reject("max_soft_tokens", fmt::format("must be one of {}", fmt::join(kBudgets, ", ")));
  }

  std::vector<Tile> cut(const RgbImage& image, const ImagePlan& plan, ThreadPool* pool) const override {
    return {to_tile(resize(image, plan.resized, filter_, pool))};
  }

 private:
  DetailRange detail_range() const override { return {usual_, kBudgetCount, true}; }

  ImagePlan plan_at(Size image, int detail) const override {
    const int budget = kBudgets[detail - 1];
    // In the reference's order of operations, since a side often lands on a whole number.
    const double factor = std::sqrt(static_cast<double>(budget) * unit_ * unit_ /
                                    (static_cast<double>(image.width) * image.height));
    Size grid{static_cast<int>(factor * image.width / unit_),
              static_cast<int>(factor * image.height / unit_)};
    if (grid.height == 0) grid = {std::min(image.width / image.height, budget), 1};
    if (grid.width == 0) grid = {1, std::min(image.height / image.width, budget)};
    return single_tile_plan({grid.width * unit_, grid.height * unit_}, grid, unit_);
  }

  Gemma4Geometry geometry_;
  int unit_;
  Filter filter_;
  int usual_ = 0;
};

}  // namespace

Gemma4Geometry::Gemma4Geometry(const Config& config)
    : patch(tower_config(config).size("patch_size")), pool(tower_config(config).size("pooling_kernel_size")) {
  if (patch > 64) tower_config(config).reject("patch_size", "must be at most 64");
  if (pool > 8) tower_config(config).reject("pooling_kernel_size", "must be at most 8");
}

std::unique_ptr<Tiler> load_tiler(const ModelFolder& folder) {
  return std::make_unique<BudgetTiler>(folder.config("config.json"), read_image_settings(folder));
}

}  // namespace fovea::gemma4
