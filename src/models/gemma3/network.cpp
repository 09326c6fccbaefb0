#include <cmath>

#include "models/common/decoder_layouts.h"
#include "models/common/rope_settings.h"
#include "models/common/settings.h"
#include "models/common/tile_rows.h"
#include "models/common/tower_layout.h"
#include "models/gemma3/gemma3.h"

namespace fovea::gemma3 {
namespace {

// The published files leave most of these out.
constexpr std::string_view kDecoderDefaults = R"({
  "vocab_size": 262208, "hidden_size": 2304, "intermediate_size": 9216, "num_hidden_layers": 26,
  "num_attention_heads": 8, "num_key_value_heads": 4, "head_dim": 256, "query_pre_attn_scalar": 256,
  "hidden_activation": "gelu_pytorch_tanh", "max_position_embeddings": 131072, "sliding_window": 4096,
  "rope_theta": 1000000, "rope_local_base_freq": 10000})";

// Every RMS norm multiplies by 1 + weight.
constexpr float kNormOffset = 1;

Rope read_window_rope(const Config& text, const Decoder& decoder) {
  const Config saved = text.section("rope_parameters").section("sliding_attention");
  // Its own section alone counts: a caller's scaling is for the layers without a window, as in llama.cpp.
  if (saved.has("rope_theta"))
    return read_rope(saved, saved, decoder.layers.front().mixer->state().heads.size, decoder.trained_context);
  return {geometric_frequencies(read_positive(text, "rope_local_base_freq", 10000),
                                decoder.layers.front().mixer->state().heads.size / 2)};
}

Decoder load_decoder(const Config& config, const WeightLoader& weights) {
  const Config text = decoder_config(config);
  require_setting(text, "model_type", "gemma3_text");
  require_flag(text, "use_bidirectional_attention", false);
  for (const char* key : {"attn_logit_softcapping", "final_logit_softcapping"}) {
    if (text.has(key)) text.reject(key, "is not supported");
  }
  const int period = text.size("sliding_window_pattern", text.size("_sliding_window_pattern", 6));
  const auto head_size = static_cast<float>(text.size("head_dim"));
  Decoder decoder =
      load_llama(text, weights,
                 {.tied = text.get("tie_word_embeddings", true),
                  .head_norms = true,
                  .query_scale = std::sqrt(head_size / read_positive(text, "query_pre_attn_scalar", 256)),
                  .output_norms = true,
                  .norm_offset = kNormOffset,
                  .mlp_exceeds_f16 = true,
                  .activation_key = "hidden_activation",
                  .rope_section = "full_attention",
                  .slides = [&](int layer) { return (layer + 1) % period != 0; }});
  decoder.window_rope = read_window_rope(text, decoder);
  decoder.embedding_scale = static_cast<float>(std::sqrt(decoder.width()));
  return decoder;
}

/// The one matrix that is stored as [inputs, outputs].
Linear load_projection(const WeightLoader& projector, int outputs, int inputs) {
  const std::vector<float> stored =
      projector.view("mm_input_projection_weight", {inputs, outputs}).to_floats();
  Rows transposed{inputs};
  for (int output = 0; output < outputs; ++output) {
    for (std::size_t at = output; at < stored.size(); at += outputs) transposed.values.push_back(stored[at]);
  }
  return {projector.pack(view_of(transposed))};
}

class Gemma3Encoder final : public TileEncoder {
 public:
  Gemma3Encoder(const Config& config, const Config& image_settings, const WeightLoader& weights,
                int decoder_width)
      : geometry_(config),
        tower_(load_siglip(tower_config(config), image_settings,
                           weights.under_any({"vision_tower.vision_model", "vision_tower",
                                              "model.vision_tower.vision_model", "model.vision_tower"},
                                             "post_layernorm.weight"))) {
    const WeightLoader projector = weights.under_any({"multi_modal_projector", "model.multi_modal_projector"},
                                                     "mm_soft_emb_norm.weight");
    norm_ = projector.rms_norm("mm_soft_emb_norm", tower_.width(),
                               tower_.layers.front().feed_forward.input_norm.epsilon, kNormOffset);
    projection_ = load_projection(projector, decoder_width, tower_.width());
  }

  std::vector<Tensor> encode(Device& device, std::span<const Tile* const> tiles,
                             const std::stop_token& stop) const override {
    const int square = geometry_.pool;
    Tensor x = device.average_rows(tower_.forward(device, tiles, square, stop), square * square);
    x = device.linear(device.norm(x, norm_), projection_, {});
    return split_rows(device, std::move(x), tokens_of_tiles(tiles, tower_.patching.side * square));
  }

  double multiply_adds(const ImagePlan& plan) const override {
    return static_cast<double>(plan.tiles.size()) * tower_.multiply_adds_per_tile() +
           plan.tokens() * projection_.elements();
  }

 private:
  Gemma3Geometry geometry_;
  VisionTransformer tower_;
  Norm norm_;
  Linear projection_;
};

Network load_network(const ModelFolder& folder, const WeightLoader& weights) {
  const Config config = folder.config("config.json");
  Network network{.decoder = load_decoder(config, weights)};
  network.encoder = std::make_unique<Gemma3Encoder>(config, read_image_settings(folder), weights.for_images(),
                                                    network.decoder.width());
  return network;
}

Network load_text_network(const ModelFolder& folder, const WeightLoader& weights) {
  return {.decoder = load_decoder(folder.config("config.json"), weights)};
}

constexpr std::string_view kModelTypes[] = {"gemma3"};
constexpr std::string_view kTextModelTypes[] = {"gemma3_text"};

}  // namespace

Config decoder_config(const Config& config) {
  const bool reads_images = config.get<std::string>("model_type") == kModelTypes[0];
  return (reads_images ? config.section("text_config") : config).with_defaults(kDecoderDefaults);
}

const Family kFamily{.name = "Gemma 3",
                     .model_types = kModelTypes,
                     .load_tiler = load_tiler,
                     .load_format = load_format,
                     .load_network = load_network,
                     .gguf_layouts = gguf_layouts,
                     .builtin_templates = builtin_templates};

const Family kTextFamily{.name = "Gemma 3 1B and 270M",
                         .model_types = kTextModelTypes,
                         .load_format = load_text_format,
                         .load_network = load_text_network,
                         .gguf_layouts = text_gguf_layouts};

}  // namespace fovea::gemma3
