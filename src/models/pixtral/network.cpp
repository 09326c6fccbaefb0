#include "models/common/rope_settings.h"
#include "models/common/settings.h"
#include "models/common/tile_rows.h"
#include "models/common/tower_layout.h"
#include "models/pixtral/pixtral.h"

namespace fovea::pixtral {
namespace {

constexpr float kTowerEpsilon = 1e-5F;  // in no configuration

constexpr LayerNames kLayerNames{.list = "transformer.layers",
                                 .norm = Norm::Kind::rms,
                                 .bias = Bias::no,
                                 .attention_norm = "attention_norm",
                                 .attention = "attention",
                                 .output = "o_proj",
                                 .mlp_norm = "ffn_norm",
                                 .gate = "feed_forward.gate_proj",
                                 .up = "feed_forward.up_proj",
                                 .down = "feed_forward.down_proj"};

/// Rows take the even frequencies and columns the odd ones.
Rope read_tower_rope(const Config& vision, int head_size) {
  if (head_size % 4 != 0) vision.reject("num_attention_heads", "must leave heads of a multiple of 4");
  const std::vector<Frequency> all =
      geometric_frequencies(read_rope_theta(vision, rope_scaling(vision)), head_size / 2);
  Rope rope;
  for (std::size_t i = 0; i < all.size(); i += 2) rope.frequencies.push_back({.y = all[i].t});
  for (std::size_t i = 1; i < all.size(); i += 2) rope.frequencies.push_back({.x = all[i].t});
  return rope;
}

VisionTransformer load_vision(const PixtralConfig& model, const Config& image_settings,
                              const WeightLoader& weights) {
  const Config& vision = model.vision;
  const TowerSettings settings = read_tower(model, image_settings);
  const int width = settings.width;
  require_no_more_layers(vision, "num_hidden_layers", kLayerNames, weights);
  return {.patching = settings.patching,
          .patch_embedding = {weights.pack(
              weights.view("patch_conv.weight", {width, 3, model.patch, model.patch}))},
          .rope = read_tower_rope(vision, settings.heads.size),
          .first_norm = weights.norm("ln_pre", width, Norm::Kind::rms, kTowerEpsilon),
          .layers = load_layers(settings, kLayerNames, weights)};
}

class PixtralEncoder final : public TileEncoder {
 public:
  PixtralEncoder(const Config& config, const Config& image_settings, const WeightLoader& weights,
                 const Decoder& decoder)
      : settings_(config),
        tower_(load_vision(settings_, image_settings,
                           weights.under_any({"vision_tower", "model.vision_tower"}, "ln_pre.weight"))) {
    const WeightLoader projector =
        weights.under_any({"multi_modal_projector", "model.multi_modal_projector"}, "linear_1.weight");
    const int width = tower_.width();
    const auto bias = static_cast<Bias>(config.get("multimodal_projector_bias", !settings_.is_mistral_small));
    projector_ = {.up = projector.linear("linear_1", decoder.width(), width, bias),
                  .down = projector.linear("linear_2", decoder.width(), decoder.width(), bias),
                  .activation = read_activation(config, "projector_hidden_act", "gelu")};
    if (!settings_.is_mistral_small) return;

    tower_.final_norm = projector.norm("norm", width, Norm::Kind::rms, decoder.final_norm.epsilon);
    // The checkpoint's columns go channel by channel, and merged rows go patch by patch.
    const int patches = settings_.merge * settings_.merge;
    merger_.weight = projector.pack_columns(
        projector.view("patch_merger.merging_layer.weight", {width, std::int64_t{width} * patches}),
        [&](int column) { return column % width * patches + column / width; });
  }

  std::vector<Tensor> encode(Device& device, std::span<const Tile* const> tiles,
                             const std::stop_token& stop) const override {
    const int square = settings_.merge;
    Tensor x = tower_.forward(device, tiles, square, stop);
    if (merger_.weight) x = device.linear(merge_patches(device, x, square), merger_, {});
    x = device.mlp(x, projector_, {});
    return split_rows(device, std::move(x), tokens_of_tiles(tiles, settings_.patch * square));
  }

  double multiply_adds(const ImagePlan& plan) const override {
    return tower_.multiply_adds(plan.tokens() * settings_.merge * settings_.merge) +
           plan.tokens() * (merger_.elements() + projector_.elements());
  }

 private:
  PixtralConfig settings_;
  VisionTransformer tower_;
  Linear merger_;  ///< optional
  Mlp projector_;
};

Network load_network(const ModelFolder& folder, const WeightLoader& weights) {
  const Config config = folder.config("config.json");
  const Config text = config.section("text_config");
  const bool tied = config.get("tie_word_embeddings", PixtralConfig(config).is_mistral_small) ||
                    text.get("tie_word_embeddings", false);
  Network network{.decoder = load_mistral(config, weights, tied)};
  network.encoder = std::make_unique<PixtralEncoder>(config, read_image_settings(folder),
                                                     weights.for_images(), network.decoder);
  return network;
}

Network load_text_network(const ModelFolder& folder, const WeightLoader& weights) {
  const Config config = folder.config("config.json");
  return {.decoder = load_mistral(config, weights, config.get("tie_word_embeddings", false))};
}

constexpr std::string_view kModelTypes[] = {"llava", "mistral3"};
constexpr std::string_view kTextModelTypes[] = {"mistral", kMinistralType};

}  // namespace

TowerSettings read_tower(const PixtralConfig& model, const Config& image_settings) {
  const Config& vision = model.vision;
  const int width = vision.size("hidden_size");
  return {.width = width,
          .mlp_width = vision.size("intermediate_size"),
          .layers = vision.size("num_hidden_layers"),
          .heads = read_tower_heads(vision, "num_attention_heads", width),
          .activation = read_activation(vision, "hidden_act", "gelu"),
          .epsilon = kTowerEpsilon,
          .patching = read_patching(image_settings, clip_patching(model.patch))};
}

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
