#include <algorithm>

#include "base/numbers.h"
#include "models/common/pixtral_tower.h"
#include "models/common/settings.h"

namespace fovea {
namespace {

constexpr int kLongestPixtralSide = 4096;

/// The picture is one tile. Each step of detail below the usual lowers the limit on its long side by a token,
/// and each above raises the least that it may be.
class PixtralTiler final : public Tiler {
 public:
  PixtralTiler(const PixtralTower& model, const Config& settings)
      : unit_(model.patch * model.merge),
        longest_(settings.section("size").size("longest_edge", model.vision.size("image_size"))),
        filter_(read_filter(settings, Filter::bicubic)) {
    require_flag(settings, "do_resize", true);
    if (longest_ > kLongestPixtralSide) settings.reject("size.longest_edge", "must be at most 4096");
  }

  std::vector<Tile> cut(const RgbImage& image, const ImagePlan& plan, ThreadPool* pool) const override {
    return {to_tile(resize(image, plan.resized, filter_, pool))};
  }

 private:
  DetailRange detail_range() const override {
    return {divide_up(longest_, unit_), 2 * divide_up(longest_, unit_)};
  }

  ImagePlan plan_at(Size image, int detail) const override {
    const int most = std::min(longest_, detail * unit_);
    const int least = std::min(most, (detail - detail_range().usual) * unit_);
    const int long_side = std::max(image.width, image.height);
    const double ratio = static_cast<double>(long_side) / std::clamp(long_side, least, most);
    const auto tokens = [&](int side) {
      return std::max(1, divide_up(static_cast<int>(side / ratio), unit_));
    };
    const Size grid{tokens(image.width), tokens(image.height)};
    return single_tile_plan({grid.width * unit_, grid.height * unit_}, grid, unit_);
  }

  int unit_;
  int longest_;
  Filter filter_;
};

}  // namespace

std::unique_ptr<Tiler> load_pixtral_tiler(const PixtralTower& model, const ModelFolder& folder) {
  return std::make_unique<PixtralTiler>(model, read_image_settings(folder));
}

}  // namespace fovea
