#include "models/common/settings.h"
#include "models/qwen/qwen.h"

namespace fovea::qwen {
namespace {

constexpr std::string_view kQwen25TowerDefaults = R"({
  "depth": 32, "hidden_size": 3584, "intermediate_size": 3420, "num_heads": 16, "patch_size": 14,
  "hidden_act": "silu", "window_size": 112, "fullatt_block_indexes": [7, 15, 23, 31], "tokens_per_second": 4})";
constexpr std::string_view kQwen3TowerDefaults = R"({
  "depth": 27, "hidden_size": 1152, "intermediate_size": 4304, "num_heads": 16, "patch_size": 16,
  "hidden_act": "gelu_pytorch_tanh", "num_position_embeddings": 2304})";

}  // namespace

AreaLimits read_pixel_limits(const QwenConfig& model, const Config& image_settings) {
  return read_area_limits(image_settings,
                          model.is_qwen3 ? AreaLimits{65536, 16777216} : AreaLimits{3136, 12845056});
}

QwenConfig::QwenConfig(const Config& config)
    : is_qwen3(config.get<std::string>("model_type").starts_with("qwen3")),
      is_hybrid(config.get<std::string>("model_type").starts_with("qwen3_5")),
      has_experts(config.get<std::string>("model_type").ends_with("_moe")),
      vision(config.section("vision_config")
                 .with_defaults(is_qwen3 ? kQwen3TowerDefaults : kQwen25TowerDefaults)),
      patch(read_patch_size(vision)),
      merge(read_merge_size(vision)) {
  // Some versions of transformers repeat the outer type here.
  const Config text = config.section("text_config");
  const auto type = config.get<std::string>("model_type");
  if (text.get("model_type", type) != type) require_setting(text, "model_type", type + "_text");
  constexpr std::string_view kTaps = "deepstack_visual_indexes";
  if (is_qwen3) taps = vision.get(kTaps, is_hybrid ? std::vector<int>() : std::vector{8, 16, 24});
  if (is_hybrid && !taps.empty()) vision.reject(kTaps, "must be empty");
}

std::unique_ptr<Tiler> load_tiler(const ModelFolder& folder) {
  const QwenConfig model(folder.config("config.json"));
  const Config settings = read_image_settings(folder);
  return std::make_unique<AreaTiler>(model.patch * model.merge, read_pixel_limits(model, settings), settings);
}

}  // namespace fovea::qwen
