#include "models/common/decoder_layouts.h"
#include "models/common/settings.h"
#include "models/pixtral/pixtral.h"

namespace fovea::pixtral {
namespace {

// The window applies unless the file says null.
constexpr std::string_view kDecoderDefaults = R"({
  "intermediate_size": 14336, "num_key_value_heads": 8, "max_position_embeddings": 131072,
  "sliding_window": 4096})";

Decoder load_decoder(const Config& text, const WeightLoader& weights, bool tied) {
  return load_llama(text.with_defaults(kDecoderDefaults), weights,
                    {.tied = tied, .slides = [](int) { return true; }});
}

Network load_network(const ModelFolder& folder, const WeightLoader& weights) {
  const Config config = folder.config("config.json");
  const Config text = config.section("text_config");
  const bool tied = config.get("tie_word_embeddings", PixtralConfig(config).is_mistral_small) ||
                    text.get("tie_word_embeddings", false);
  Network network{.decoder = load_decoder(text, weights, tied)};
  network.encoder =
      load_pixtral_encoder(PixtralConfig(config), folder, weights.for_images(), network.decoder);
  return network;
}

Network load_text_network(const ModelFolder& folder, const WeightLoader& weights) {
  const Config config = folder.config("config.json");
  return {.decoder = load_decoder(config, weights, config.get("tie_word_embeddings", false))};
}

constexpr std::string_view kModelTypes[] = {"llava", "mistral3"};
constexpr std::string_view kTextModelTypes[] = {"mistral"};

}  // namespace

const Family kFamily{.name = "Pixtral-12B, Mistral Small 3.1 and 3.2",
                     .model_types = kModelTypes,
                     .load_tiler = load_tiler,
                     .load_format = load_format,
                     .load_network = load_network,
                     .gguf_layouts = gguf_layouts,
                     .builtin_templates = builtin_templates,
                     .split_pattern = kTekkenPattern};

const Family kTextFamily{.name = "Mistral",
                         .model_types = kTextModelTypes,
                         .load_format = load_text_format,
                         .load_network = load_text_network,
                         .gguf_layouts = text_gguf_layouts};

}  // namespace fovea::pixtral
