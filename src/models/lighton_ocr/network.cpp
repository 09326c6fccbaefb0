#include "models/common/decoder_layouts.h"
#include "models/common/settings.h"
#include "models/lighton_ocr/lighton_ocr.h"

namespace fovea::lighton_ocr {
namespace {

constexpr std::string_view kDecoderDefaults =
    R"({"vocab_size": 151936, "head_dim": 128, "max_position_embeddings": 32768})";

/// A picture is sized in whole tokens, as by the PixtralProcessor that the makers' files name and that they
/// serve with. transformers' LightOnOcrProcessor sizes it in patches, and an odd last row or column is lost.
std::unique_ptr<Tiler> load_tiler(const ModelFolder& folder) {
  return load_pixtral_tiler(read_model(folder.config("config.json")), folder);
}

Network load_network(const ModelFolder& folder, const WeightLoader& weights) {
  const Config config = folder.config("config.json");
  const Config text = decoder_config(config);
  require_flag(text, "use_qk_norm", true);
  require_flag(text, "use_sliding_window", false);
  const bool tied = config.get("tie_word_embeddings", true) || text.get("tie_word_embeddings", false);
  Network network{.decoder = load_llama(text, weights, {.tied = tied, .head_norms = true})};
  network.encoder = load_pixtral_encoder(read_model(config), folder, weights.for_images(), network.decoder);
  return network;
}

bool is_published_as_mistral(const Config& config) {
  return config.get<std::string>("model_type", "") == "mistral3" &&
         config.section("text_config").get<std::string>("model_type", "") == "qwen3";
}

constexpr std::string_view kModelTypes[] = {"lighton_ocr"};

}  // namespace

Config decoder_config(const Config& config) {
  return config.section("text_config").with_defaults(kDecoderDefaults);
}

PixtralTower read_model(const Config& config) {
  require_setting(config.section("vision_config"), "model_type", "pixtral");
  require_setting(config.section("text_config"), "model_type", "qwen3");
  if (config.get("vision_feature_layer", -1) != -1) config.reject("vision_feature_layer", "must be -1");
  return {config, true};
}

const Family kFamily{.name = "LightOnOCR",
                     .model_types = kModelTypes,
                     .claims = is_published_as_mistral,
                     .load_tiler = load_tiler,
                     .load_format = load_format,
                     .load_network = load_network,
                     .gguf_layouts = gguf_layouts,
                     .builtin_templates = builtin_templates,
                     .ocr_conventions = ocr_conventions};

}  // namespace fovea::lighton_ocr
