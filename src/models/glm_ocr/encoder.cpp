#include "models/common/grid_rope.h"
#include "models/common/settings.h"
#include "models/common/tile_rows.h"
#include "models/glm_ocr/glm_ocr.h"

namespace fovea::glm_ocr {
namespace {

constexpr std::string_view kTowerDefaults = R"({
  "depth": 24, "hidden_size": 1024, "intermediate_size": 4096, "num_heads": 16, "image_size": 336,
  "patch_size": 14})";

// These two are in no configuration.
constexpr float kMergerEpsilon = 1e-5F;
constexpr int kMergerExpansion = 3;

constexpr LayerNames kLayerNames{.list = "blocks",
                                 .norm = Norm::Kind::rms,
                                 .attention_norm = "norm1",
                                 .attention = "attn",
                                 .fused_qkv = "qkv",
                                 .output = "proj",
                                 .mlp_norm = "norm2",
                                 .gate = "mlp.gate_proj",
                                 .up = "mlp.up_proj",
                                 .down = "mlp.down_proj",
                                 .head_norms = true};

VisionTransformer load_vision(const Config& vision, const TowerSettings& settings,
                              const WeightLoader& visual) {
  require_flag(vision, "attention_bias", true);
  require_no_more_layers(vision, "depth", kLayerNames, visual);
  const WeightLoader patches = visual.under("patch_embed.proj");
  return {.patching = settings.patching,
          .patch_embedding = {pack_still_kernel(patches, settings.width, kFrames, settings.patching.side),
                              patches.tensor("bias", {settings.width})},
          .rope = read_axial_rope(vision, "num_heads", settings.heads.size),
          .layers = load_layers(settings, kLayerNames, visual),
          .final_norm = visual.norm("post_layernorm", settings.width, Norm::Kind::rms, settings.epsilon)};
}

class GlmEncoder final : public TileEncoder {
 public:
  GlmEncoder(const Config& vision, const TowerSettings& settings, const WeightLoader& visual, int width)
      : merge_(read_merge_size(vision)),
        tower_(load_vision(vision, settings, visual)),
        downsample_{
            pack_merge_kernel(
                visual, visual.view("downsample.weight", {width, settings.width, merge_, merge_}), merge_),
            visual.tensor("downsample.bias", {width})},
        projection_(visual.linear("merger.proj", width, width, Bias::no)),
        norm_(visual.norm("merger.post_projection_norm", width, Norm::Kind::layer, kMergerEpsilon)),
        ones_(visual.upload(view_of({width, std::vector(width, 1.0F)}))),
        mlp_(visual.under("merger").gated_mlp(width, kMergerExpansion * width, settings.activation)) {}

  std::vector<Tensor> encode(Device& device, std::span<const Tile* const> tiles,
                             const std::stop_token& stop) const override {
    Tensor x = merge_patches(device, tower_.forward(device, tiles, merge_, stop), merge_);
    x = device.linear(device.linear(x, downsample_, {}), projection_, {});
    // No matmul comes between the norm and the GELU, so it is applied as a gate on ones.
    x = device.gate(select_rows(device, ones_, std::vector<RowRef>(x.rows)), device.norm(x, norm_),
                    Activation::gelu_erf);
    x = device.mlp(x, mlp_, {});
    return split_rows(device, std::move(x), tokens_of_tiles(tiles, tower_.patching.side * merge_));
  }

  double multiply_adds(const ImagePlan& plan) const override {
    return tower_.multiply_adds(plan.tokens() * merge_ * merge_) +
           plan.tokens() * (downsample_.elements() + projection_.elements() + mlp_.elements());
  }

 private:
  int merge_;
  VisionTransformer tower_;
  Linear downsample_;
  Linear projection_;
  Norm norm_;
  Tensor ones_;  ///< one row
  Mlp mlp_;
};

}  // namespace

Config tower_config(const Config& config) {
  Config vision = config.section("vision_config").with_defaults(kTowerDefaults);
  if (vision.size("temporal_patch_size", kFrames) != kFrames)
    vision.reject("temporal_patch_size", "must be 2");
  return vision;
}

TowerSettings read_tower(const Config& vision, const Config& image_settings) {
  const int width = vision.size("hidden_size");
  return {.width = width,
          .mlp_width = vision.size("intermediate_size"),
          .layers = vision.size("depth"),
          .heads = read_tower_heads(vision, "num_heads", width),
          .activation = read_activation(vision, "hidden_act", "silu"),
          .epsilon = read_positive(vision, "rms_norm_eps", 1e-5),
          .patching = read_patching(image_settings, clip_patching(read_patch_size(vision)))};
}

std::unique_ptr<TileEncoder> load_encoder(const ModelFolder& folder, const WeightLoader& weights,
                                          int decoder_width) {
  const Config vision = tower_config(folder.config("config.json"));
  return std::make_unique<GlmEncoder>(vision, read_tower(vision, read_image_settings(folder)),
                                      weights.under("model.visual"), decoder_width);
}

}  // namespace fovea::glm_ocr
