#include "models/common/decoder_layouts.h"
#include "models/common/settings.h"
#include "models/common/tile_rows.h"
#include "models/common/tower_layout.h"
#include "models/idefics3/idefics3.h"

namespace fovea::idefics3 {
namespace {

constexpr std::string_view kTowerDefaults =
    R"({"hidden_size": 1152, "num_attention_heads": 16, "image_size": 224, "patch_size": 32})";

class Idefics3Encoder final : public TileEncoder {
 public:
  Idefics3Encoder(const Config& config, const Config& preprocessor, const WeightLoader& model,
                  int decoder_width)
      : geometry_(config),
        tower_(load_siglip(tower_config(config), preprocessor, model.under("vision_model"))),
        projection_(model.linear("connector.modality_projection.proj", decoder_width,
                                 tower_.width() * geometry_.factor * geometry_.factor, Bias::no)) {}

  std::vector<Tensor> encode(Device& device, std::span<const Tile* const> tiles,
                             const std::stop_token& stop) const override {
    const int square = geometry_.factor;
    Tensor x = merge_patches(device, tower_.forward(device, tiles, square, stop), square);
    x = device.linear(x, projection_, {});
    return split_rows(device, std::move(x), tokens_of_tiles(tiles, tower_.patching.side * square));
  }

  double multiply_adds(const ImagePlan& plan) const override {
    return static_cast<double>(plan.tiles.size()) * tower_.multiply_adds_per_tile() +
           plan.tokens() * projection_.elements();
  }

 private:
  Idefics3Geometry geometry_;
  VisionTransformer tower_;
  Linear projection_;
};

Network load_network(const ModelFolder& folder, const WeightLoader& weights) {
  const Config config = folder.config("config.json");
  const Config text = config.section("text_config");
  const bool tied = config.get("tie_word_embeddings", false) || text.get("tie_word_embeddings", false);
  const WeightLoader model = weights.under("model");
  require_setting(text, "model_type", "llama");
  Network network{.decoder = load_llama(text, weights, model.under("text_model"), {.tied = tied})};
  network.encoder = std::make_unique<Idefics3Encoder>(config, require_image_settings(folder),
                                                      model.for_images(), network.decoder.width());
  return network;
}

std::vector<KnownConvention> ocr_conventions() {
  return {
      {.convention = {.prompt = "Convert this page to docling.",
                      .markup = OcrConvention::Markup::doctags,
                      .name = "docling",
                      .regions = {.table = "Convert table to OTSL.", .formula = "Convert formula to LaTeX."}},
       .token = "<doctag>"}};
}

constexpr std::string_view kModelTypes[] = {"idefics3", "smolvlm"};

}  // namespace

Config tower_config(const Config& config) {
  return config.section("vision_config").with_defaults(kTowerDefaults);
}

Idefics3Geometry::Idefics3Geometry(const Config& config)
    : tile(tower_config(config).size("image_size")),
      patch(tower_config(config).size("patch_size")),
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
                     .load_network = load_network,
                     .gguf_layouts = gguf_layouts,
                     .builtin_templates = builtin_templates,
                     .ocr_conventions = ocr_conventions,
                     .load_video_tiler = load_video_tiler};

}  // namespace fovea::idefics3
