#include <algorithm>

#include "base/numbers.h"
#include "models/common/settings.h"
#include "models/pixtral/pixtral.h"

namespace fovea::pixtral {
namespace {

constexpr int kLongestSide = 4096;

constexpr std::string_view kTowerDefaults = R"({
  "hidden_size": 1024, "intermediate_size": 4096, "num_hidden_layers": 24, "num_attention_heads": 16,
  "image_size": 1024, "patch_size": 16})";

/// The picture is one tile. Each step of detail below the usual lowers the limit on its long side by a token,
/// and each above raises the least that it may be.
class SideTiler final : public Tiler {
 public:
  SideTiler(const PixtralConfig& model, const Config& settings)
      : unit_(model.patch * model.merge),
        longest_(settings.section("size").size("longest_edge", model.vision.size("image_size"))),
        filter_(read_filter(settings, Filter::bicubic)) {
    require_flag(settings, "do_resize", true);
    if (longest_ > kLongestSide) settings.reject("size.longest_edge", "must be at most 4096");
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

PixtralConfig::PixtralConfig(const Config& config)
    : is_mistral_small(config.get<std::string>("model_type") == "mistral3"),
      vision(config.section("vision_config").with_defaults(kTowerDefaults)),
      patch(vision.size("patch_size")),
      merge(is_mistral_small ? config.size("spatial_merge_size", 2) : 1) {
  // LLaVA's own tower and decoder are the defaults of its wrapper.
  const auto require_type = [&](const char* section, const char* type, const char* llava_type) {
    const std::string fallback = is_mistral_small ? type : llava_type;
    require_setting(config.section(section).with_defaults(R"({"model_type": ")" + fallback + "\"}"),
                    "model_type", type);
  };
  require_type("vision_config", "pixtral", "clip_vision_model");
  if (!is_mistral_small || !is_ministral(config.section("text_config")))
    require_type("text_config", "mistral", "llama");
  if (patch > 64) vision.reject("patch_size", "must be at most 64");
  if (merge > 8) config.reject("spatial_merge_size", "must be at most 8");
  if (config.get("vision_feature_layer", is_mistral_small ? -1 : -2) != -1)
    config.reject("vision_feature_layer", "must be -1");
  if (!is_mistral_small && config.get<std::string>("vision_feature_select_strategy", "default") != "full") {
    config.reject("vision_feature_select_strategy", "must be full");
  }
}

std::unique_ptr<Tiler> load_tiler(const ModelFolder& folder) {
  return std::make_unique<SideTiler>(PixtralConfig(folder.config("config.json")),
                                     read_image_settings(folder));
}

}  // namespace fovea::pixtral
