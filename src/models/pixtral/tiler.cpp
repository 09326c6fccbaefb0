#include "models/common/settings.h"
#include "models/pixtral/pixtral.h"

namespace fovea::pixtral {

PixtralConfig::PixtralConfig(const Config& config)
    : PixtralTower(config, config.get<std::string>("model_type") == "mistral3"),
      is_mistral_small(has_merger) {
  // LLaVA's own tower and decoder are the defaults of its wrapper.
  const auto require_type = [&](const char* section, const char* type, const char* llava_type) {
    const std::string fallback = is_mistral_small ? type : llava_type;
    require_setting(config.section(section).with_defaults(R"({"model_type": ")" + fallback + "\"}"),
                    "model_type", type);
  };
  require_type("vision_config", "pixtral", "clip_vision_model");
  if (!is_mistral_small || !is_ministral(config.section("text_config")))
    require_type("text_config", "mistral", "llama");
  if (config.get("vision_feature_layer", is_mistral_small ? -1 : -2) != -1)
    config.reject("vision_feature_layer", "must be -1");
  if (!is_mistral_small && config.get<std::string>("vision_feature_select_strategy", "default") != "full") {
    config.reject("vision_feature_select_strategy", "must be full");
  }
}

std::unique_ptr<Tiler> load_tiler(const ModelFolder& folder) {
  return load_pixtral_tiler(PixtralConfig(folder.config("config.json")), folder);
}

}  // namespace fovea::pixtral
