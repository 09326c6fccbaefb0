#include "models/common/pixtral_tower.h"

#include "models/common/rope_settings.h"
#include "models/common/settings.h"
#include "models/common/tile_rows.h"

namespace fovea {
namespace {

constexpr std::string_view kPixtralDefaults = R"({
  "hidden_size": 1024, "intermediate_size": 4096, "num_hidden_layers": 24, "num_attention_heads": 16,
  "image_size": 1024, "patch_size": 16})";

constexpr float kPixtralEpsilon = 1e-5F;  // in no configuration

constexpr LayerNames kPixtralLayers{.list = "transformer.layers",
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
Rope read_pixtral_rope(const Config& vision, int head_size) {
  if (head_size % 4 != 0) vision.reject("num_attention_heads", "must leave heads of a multiple of 4");
  const std::vector<Frequency> all =
      geometric_frequencies(read_rope_theta(vision, rope_scaling(vision)), head_size / 2);
  Rope rope;
  for (std::size_t i = 0; i < all.size(); i += 2) rope.frequencies.push_back({.y = all[i].t});
  for (std::size_t i = 1; i < all.size(); i += 2) rope.frequencies.push_back({.x = all[i].t});
  return rope;
}

VisionTransformer load_pixtral_tower(const PixtralTower& model, const Config& image_settings,
                                     const WeightLoader& weights) {
  const Config& vision = model.vision;
  const TowerSettings settings = read_pixtral_tower(model, image_settings);
  const int width = settings.width;
  require_no_more_layers(vision, "num_hidden_layers", kPixtralLayers, weights);
  return {.patching = settings.patching,
          .patch_embedding = {weights.pack(
              weights.view("patch_conv.weight", {width, 3, model.patch, model.patch}))},
          .rope = read_pixtral_rope(vision, settings.heads.size),
          .first_norm = weights.norm("ln_pre", width, Norm::Kind::rms, kPixtralEpsilon),
          .layers = load_layers(settings, kPixtralLayers, weights)};
}

class PixtralEncoder final : public TileEncoder {
 public:
  PixtralEncoder(const PixtralTower& model, const Config& config, const Config& image_settings,
                 const WeightLoader& weights, const Decoder& decoder)
      : settings_(model),
        tower_(load_pixtral_tower(
            settings_, image_settings,
            weights.under_any({"vision_tower", "model.vision_tower", "model.vision_encoder"},
                              "ln_pre.weight"))) {
    const WeightLoader projector =
        weights.under_any({"multi_modal_projector", "model.multi_modal_projector", "model.vision_projection"},
                          "linear_1.weight");
    const int width = tower_.width();
    const auto bias = static_cast<Bias>(config.get("multimodal_projector_bias", !settings_.has_merger));
    projector_ = {.up = projector.linear("linear_1", decoder.width(), width, bias),
                  .down = projector.linear("linear_2", decoder.width(), decoder.width(), bias),
                  .activation = read_activation(config, "projector_hidden_act", "gelu")};
    if (!settings_.has_merger) return;

    tower_.final_norm = projector.norm("norm", width, Norm::Kind::rms, decoder.final_norm.epsilon);
    const std::int64_t inputs = std::int64_t{width} * model.merge * model.merge;
    merger_.weight = pack_merge_kernel(
        projector, projector.view("patch_merger.merging_layer.weight", {width, inputs}), model.merge);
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
  PixtralTower settings_;
  VisionTransformer tower_;
  Linear merger_;  ///< optional
  Mlp projector_;
};

}  // namespace

PixtralTower::PixtralTower(const Config& config, bool merges_patches)
    : has_merger(merges_patches),
      vision(config.section("vision_config").with_defaults(kPixtralDefaults)),
      patch(read_patch_size(vision)),
      merge(has_merger ? read_merge_size(config) : 1) {}

TowerSettings read_pixtral_tower(const PixtralTower& model, const Config& image_settings) {
  const Config& vision = model.vision;
  const int width = vision.size("hidden_size");
  return {.width = width,
          .mlp_width = vision.size("intermediate_size"),
          .layers = vision.size("num_hidden_layers"),
          .heads = read_tower_heads(vision, "num_attention_heads", width),
          .activation = read_activation(vision, "hidden_act", "gelu"),
          .epsilon = kPixtralEpsilon,
          .patching = read_patching(image_settings, clip_patching(model.patch))};
}

std::unique_ptr<TileEncoder> load_pixtral_encoder(const PixtralTower& model, const ModelFolder& folder,
                                                  const WeightLoader& weights, const Decoder& decoder) {
  return std::make_unique<PixtralEncoder>(model, folder.config("config.json"), read_image_settings(folder),
                                          weights, decoder);
}

}  // namespace fovea
