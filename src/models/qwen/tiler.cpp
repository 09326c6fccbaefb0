#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "models/common/area_resize.h"
#include "models/common/settings.h"
#include "models/qwen/qwen.h"

namespace fovea::qwen {
namespace {

// The makers allow 16,384, which takes a CPU many minutes for a phone's photo.
constexpr int kDefaultTokens = 2048;
constexpr int kLargestAspect = 200;

constexpr std::string_view kQwen25TowerDefaults = R"({
  "depth": 32, "hidden_size": 3584, "intermediate_size": 3420, "num_heads": 16, "patch_size": 14,
  "hidden_act": "silu", "window_size": 112, "fullatt_block_indexes": [7, 15, 23, 31], "tokens_per_second": 4})";
constexpr std::string_view kQwen3TowerDefaults = R"({
  "depth": 27, "hidden_size": 1152, "intermediate_size": 4304, "num_heads": 16, "patch_size": 16,
  "hidden_act": "gelu_pytorch_tanh", "num_position_embeddings": 2304})";

/// The picture is one tile, whose area has limits. Detail 1 has the default budget, and 2 the makers' limit.
class AreaTiler final : public Tiler {
 public:
  AreaTiler(const QwenConfig& model, const Config& settings)
      : unit_(model.patch * model.merge),
        most_pixels_(std::min(read_most_pixels(model, settings), area_of(kMostTokens))),
        fewest_pixels_(read_fewest_pixels(model, settings)),
        filter_(read_filter(settings, Filter::bicubic)) {
    require_flag(settings, "do_resize", true);
  }

  std::vector<Tile> cut(const RgbImage& image, const ImagePlan& plan, ThreadPool* pool) const override {
    return {to_tile(resize(image, plan.resized, filter_, pool))};
  }

 private:
  double area_of(int tokens) const { return static_cast<double>(tokens) * unit_ * unit_; }

  Size grid_within(Size image, double fewest, double most) const {
    require_usable_aspect(image);
    return grid_for_area(image, unit_, std::min(fewest, most), most);
  }

  ImagePlan plan_of(Size grid) const {
    return single_tile_plan({grid.width * unit_, grid.height * unit_}, grid, unit_);
  }

  DetailRange detail_range() const override { return {1, 2, true}; }

  ImagePlan plan_at(Size image, int detail) const override {
    const Size makers = grid_within(image, fewest_pixels_, most_pixels_);
    const int tokens = makers.width * makers.height;
    if (detail == 2 || tokens <= kDefaultTokens) return plan_of(makers);
    ImagePlan plan = plan_of(grid_within(image, fewest_pixels_, area_of(kDefaultTokens)));
    plan.notice = fmt::format(
        "scaled down from {}x{} to {}x{} pixels, which is {} tokens; the model's full detail needs a limit "
        "of {} image tokens",
        image.width, image.height, plan.resized.width, plan.resized.height, plan.tokens(), tokens);
    return plan;
  }

  void raise_to(int tokens, Size image, DetailLevel& step) const override {
    if (step.plan.tokens() >= tokens) return;
    const Size raised = grid_scaled_up_to(image, unit_, std::min(area_of(tokens), most_pixels_));
    const Size makers = grid_within(image, fewest_pixels_, most_pixels_);
    // A picture that the default budget scaled down goes only as far back up as was asked.
    const bool takes_makers =
        !step.plan.notice.empty() && makers.width * makers.height <= raised.width * raised.height;
    step.plan = plan_of(takes_makers ? makers : raised);
  }

  void lower_to(int tokens, Size image, DetailLevel& step) const override {
    if (step.plan.tokens() <= tokens) return;
    tokens = std::max(tokens, 1);
    // Enlarging rounds up, and a sliver keeps one token across, so either may still be too many.
    Size grid = grid_within(image, fewest_pixels_, area_of(tokens));
    if (grid.width * grid.height > tokens) grid = grid_scaled_to(image, unit_, area_of(tokens));
    step.plan = plan_of(grid_trimmed_to(grid, tokens));
  }

  int unit_;
  double most_pixels_;
  double fewest_pixels_;
  Filter filter_;
};

}  // namespace

double read_area(const Config& settings, const char* key, const char* size_key, double fallback) {
  const Config size = settings.section("size");
  const double area = settings.get(key, size.get(size_key, size.get(key, fallback)));
  if (area < 1) settings.reject(key, "must be at least 1");
  return area;
}

void require_usable_aspect(Size image) {
  const double width = image.width;
  const double height = image.height;
  if (std::max(width, height) / std::min(width, height) > kLargestAspect) {
    fail("{}x{} pixels is too thin for this model: one side may be at most {} times the other", image.width,
         image.height, kLargestAspect);
  }
}

double read_fewest_pixels(const QwenConfig& model, const Config& image_settings) {
  return read_area(image_settings, "min_pixels", "shortest_edge", model.is_qwen3 ? 65536 : 3136);
}

double read_most_pixels(const QwenConfig& model, const Config& image_settings) {
  return read_area(image_settings, "max_pixels", "longest_edge", model.is_qwen3 ? 16777216 : 12845056);
}

QwenConfig::QwenConfig(const Config& config)
    : is_qwen3(config.get<std::string>("model_type").starts_with("qwen3")),
      is_hybrid(config.get<std::string>("model_type").starts_with("qwen3_5")),
      has_experts(config.get<std::string>("model_type").ends_with("_moe")),
      vision(config.section("vision_config")
                 .with_defaults(is_qwen3 ? kQwen3TowerDefaults : kQwen25TowerDefaults)),
      patch(vision.size("patch_size")),
      merge(vision.size("spatial_merge_size", 2)) {
  // Some versions of transformers repeat the outer type here.
  const Config text = config.section("text_config");
  const auto type = config.get<std::string>("model_type");
  if (text.get("model_type", type) != type) require_setting(text, "model_type", type + "_text");
  constexpr std::string_view kTaps = "deepstack_visual_indexes";
  if (is_qwen3) taps = vision.get(kTaps, is_hybrid ? std::vector<int>() : std::vector{8, 16, 24});
  if (is_hybrid && !taps.empty()) vision.reject(kTaps, "must be empty");
  if (patch > 64) vision.reject("patch_size", "must be at most 64");
  if (merge > 8) vision.reject("spatial_merge_size", "must be at most 8");
}

std::unique_ptr<Tiler> load_tiler(const ModelFolder& folder) {
  return std::make_unique<AreaTiler>(QwenConfig(folder.config("config.json")), read_image_settings(folder));
}

}  // namespace fovea::qwen
