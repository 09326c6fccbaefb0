#include "models/common/settings.h"
#include "models/pixtral/pixtral.h"

namespace fovea::pixtral {
namespace {

Network load_network(const ModelFolder& folder, const WeightLoader& weights) {
  const Config config = folder.config("config.json");
  const Config text = config.section("text_config");
  const bool tied = config.get("tie_word_embeddings", PixtralConfig(config).is_mistral_small) ||
                    text.get("tie_word_embeddings", false);
  Network network{.decoder = load_mistral(config, weights, tied)};
  network.encoder =
      load_pixtral_encoder(PixtralConfig(config), folder, weights.for_images(), network.decoder);
  return network;
}

Network load_text_network(const ModelFolder& folder, const WeightLoader& weights) {
  const Config config = folder.config("config.json");
  return {.decoder = load_mistral(config, weights, config.get("tie_word_embeddings", false))};
}

constexpr std::string_view kModelTypes[] = {"llava", "mistral3"};
constexpr std::string_view kTextModelTypes[] = {"mistral", kMinistralType};

}  // namespace

const Family kFamily{.name = "Pixtral-12B, Mistral Small 3.1 and 3.2, Ministral 3",
                     .model_types = kModelTypes,
                     .load_tiler = load_tiler,
                     .load_format = load_format,
                     .load_network = load_network,
                     .gguf_layouts = gguf_layouts,
                     .builtin_templates = builtin_templates,
                     .split_pattern = kTekkenPattern};

const Family kTextFamily{.name = "Mistral, Ministral 3",
                         .model_types = kTextModelTypes,
                         .load_format = load_text_format,
                         .load_network = load_text_network,
                         .gguf_layouts = text_gguf_layouts};

}  // namespace fovea::pixtral
