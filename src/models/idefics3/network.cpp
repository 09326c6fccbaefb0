#include "models/common/decoder_layouts.h"
#include "models/common/patch_merge.h"
#include "models/common/settings.h"
#include "models/common/tower_layout.h"
#include "models/idefics3/idefics3.h"

namespace fovea::idefics3 {
namespace {

Tower load_siglip(const Config& vision, const Config& preprocessor, const Geometry& geometry,
                  const WeightLoader& weights) {
  const int width = vision.size("hidden_size", 1152);
  const int heads = vision.size("num_attention_heads", 16);
  if (width % heads != 0) vision.reject("num_attention_heads", "must divide hidden_size");
  const TowerSettings settings{
      .width = width,
      .mlp_width = vision.size("intermediate_size", 3072),
      .blocks = vision.size("num_hidden_layers", 12),
      .final_norm = true,
      .heads = {heads, heads, heads, width / heads},
      .activation = read_activation(vision, "hidden_act", "gelu_pytorch_tanh"),
      .epsilon = read_positive(vision, "layer_norm_eps", 1e-6),
      .patching = read_patching(preprocessor, {geometry.patch, {0.5, 0.5, 0.5}, {0.5, 0.5, 0.5}}),
      .positions = geometry.patches_per_side() * geometry.patches_per_side()};
  if (stored_blocks(weights) > settings.blocks)
    vision.reject("num_hidden_layers", "is less than the layers in the checkpoint");
  return load_tower(settings, weights);
}

class Encoder final : public TileEncoder {
 public:
  Encoder(const Config& config, const Config& preprocessor, const WeightLoader& model, int decoder_width)
      : geometry_(config),
        tower_(load_siglip(config.section("vision_config"), preprocessor, geometry_,
                           model.under("vision_model"))),
        projection_(model.linear("connector.modality_projection.proj", decoder_width,
                                 tower_.width() * geometry_.factor * geometry_.factor, Bias::no)) {}

  std::vector<Tensor> encode(Device& device, std::span<const Tile* const> tiles,
                             const std::stop_token& stop) const override {
    const Tensor patches = tower_.forward(device, tiles, {}, stop);
    const Tensor merged = merge_patches(device, patches, geometry_.patches_per_side(), geometry_.factor);
    return split_rows(device, device.linear(merged, projection_, {}), static_cast<int>(tiles.size()));
  }

  double multiply_adds(const ImagePlan& plan) const override {
    return static_cast<double>(plan.tiles.size()) * tower_.multiply_adds_per_tile() +
           plan.tokens() * projection_.elements();
  }

 private:
  Geometry geometry_;
  Tower tower_;
  Linear projection_;
};

Network load_network(const ModelFolder& folder, const WeightLoader& weights) {
  const Config config = folder.config("config.json");
  const Config text = config.section("text_config");
  const bool tied = config.get("tie_word_embeddings", false) || text.get("tie_word_embeddings", false);
  const WeightLoader model = weights.under("model");
  Network network{.decoder = load_llama(text, weights, model.under("text_model"), tied)};
  network.encoder = std::make_unique<Encoder>(config, folder.config("preprocessor_config.json"), model,
                                              network.decoder.width());
  return network;
}

constexpr std::string_view kModelTypes[] = {"idefics3", "smolvlm"};

}  // namespace

Geometry::Geometry(const Config& config)
    : tile(config.section("vision_config").size("image_size", 224)),
      patch(config.section("vision_config").size("patch_size", 32)),
      factor(config.size("scale_factor", 2)) {
  if (tile < patch || tile > 4096)
    config.reject("vision_config.image_size", "must be from patch_size to 4096");
  if (patches_per_side() % factor != 0)
    config.reject("scale_factor", "must divide the patches on a tile's side");
}

const Family kFamily{.name = "SmolVLM, SmolVLM2, SmolDocling, granite-docling",
                     .model_types = kModelTypes,
                     .load_tiler = load_tiler,
                     .load_format = load_format,
                     .load_network = load_network};

}  // namespace fovea::idefics3
