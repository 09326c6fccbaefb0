#include "models/common/decoder_layouts.h"
#include "models/common/grid_rope.h"
#include "models/common/rope_settings.h"
#include "models/common/settings.h"
#include "models/common/tile_rows.h"
#include "models/paddleocr_vl/paddleocr_vl.h"

namespace fovea::paddleocr_vl {
namespace {

constexpr std::string_view kDecoderDefaults = R"({
  "vocab_size": 103424, "hidden_size": 1024, "intermediate_size": 3072, "num_hidden_layers": 18,
  "num_attention_heads": 16, "num_key_value_heads": 2, "head_dim": 128, "max_position_embeddings": 131072,
  "rms_norm_eps": 1e-5, "rope_theta": 500000})";
constexpr std::string_view kTowerDefaults = R"({
  "hidden_size": 1152, "intermediate_size": 4304, "num_hidden_layers": 27, "num_attention_heads": 16,
  "image_size": 384, "patch_size": 14})";

constexpr float kProjectorEpsilon = 1e-5F;  // in no configuration

VisionTransformer load_vision(const Config& vision, const Config& image_settings,
                              const WeightLoader& weights) {
  const WeightLoader stored = weights.under_any({"visual.vision_model", "model.visual.vision_model"},
                                                "embeddings.patch_embedding.weight");
  require_no_more_layers(vision, "num_hidden_layers", {}, stored);
  TowerSettings settings = read_siglip(vision, image_settings);
  settings.stretches_positions = true;
  VisionTransformer tower = load_tower(settings, stored);
  tower.aligns_corners = false;
  tower.rope = read_axial_rope(vision, "num_attention_heads", settings.heads.size);
  return tower;
}

class PaddleEncoder final : public TileEncoder {
 public:
  PaddleEncoder(const Config& vision, const Config& image_settings, const WeightLoader& weights,
                int decoder_width)
      : merge_(read_merge_size(vision)), tower_(load_vision(vision, image_settings, weights)) {
    const WeightLoader projector = weights.under_any({"mlp_AR", "model.projector"}, "linear_1.weight");
    const int merged = tower_.width() * merge_ * merge_;
    norm_ = projector.norm("pre_norm", tower_.width(), Norm::Kind::layer, kProjectorEpsilon);
    mlp_ = {.up = projector.linear("linear_1", merged, merged, Bias::yes),
            .down = projector.linear("linear_2", decoder_width, merged, Bias::yes),
            .activation = Activation::gelu_erf};
  }

  std::vector<Tensor> encode(Device& device, std::span<const Tile* const> tiles,
                             const std::stop_token& stop) const override {
    Tensor x = device.norm(tower_.forward(device, tiles, merge_, stop), norm_);
    x = device.mlp(merge_patches(device, x, merge_), mlp_, {});
    return split_rows(device, std::move(x), tokens_of_tiles(tiles, tower_.patching.side * merge_));
  }

  double multiply_adds(const ImagePlan& plan) const override {
    return tower_.multiply_adds(plan.tokens() * merge_ * merge_) + plan.tokens() * mlp_.elements();
  }

 private:
  int merge_;
  VisionTransformer tower_;
  Norm norm_;
  Mlp mlp_;
};

Network load_decoder_alone(const ModelFolder& folder, const WeightLoader& weights) {
  const Config config = folder.config("config.json");
  const Config text = decoder_config(config);
  require_flag(text, "use_bias", false);
  const bool tied = config.get("tie_word_embeddings", true) || text.get("tie_word_embeddings", false);
  Network network{.decoder = load_llama(text, weights, {.tied = tied})};
  assign_mrope_axes(rope_scaling(text), read_sections(text), false, network.decoder.rope);
  return network;
}

Network load_network(const ModelFolder& folder, const WeightLoader& weights) {
  Network network = load_decoder_alone(folder, weights);
  network.encoder = std::make_unique<PaddleEncoder>(tower_config(folder.config("config.json")),
                                                    require_image_settings(folder), weights.for_images(),
                                                    network.decoder.width());
  return network;
}

constexpr std::string_view kModelTypes[] = {"paddleocr_vl"};
constexpr std::string_view kUnusedTensors[] = {"packing_position_embedding", "vision_model.head."};

}  // namespace

Config decoder_config(const Config& config) {
  return (config.has("text_config") ? config.section("text_config") : config).with_defaults(kDecoderDefaults);
}

Config tower_config(const Config& config) {
  Config vision = config.section("vision_config").with_defaults(kTowerDefaults);
  const int side = vision.size("image_size") / read_patch_size(vision);
  if (side < 1 || side > 4096) vision.reject("image_size", "must be from one patch to 4096");
  return vision;
}

std::vector<int> read_sections(const Config& text) {
  return rope_scaling(text).get("mrope_section", std::vector{16, 24, 24});
}

const Family kFamily{.name = "PaddleOCR-VL",
                     .model_types = kModelTypes,
                     .load_tiler = load_tiler,
                     .load_format = load_format,
                     .load_network = load_network,
                     .gguf_layouts = gguf_layouts,
                     .builtin_templates = builtin_templates,
                     .unused_tensors = kUnusedTensors,
                     .ocr_conventions = ocr_conventions};

const Family kDecoderFamily{.name = "PaddleOCR-VL without its projector",
                            .load_format = load_text_format,
                            .load_network = load_decoder_alone,
                            .gguf_layouts = gguf_layouts};

}  // namespace fovea::paddleocr_vl
