#include "models/common/decoder_layouts.h"
#include "models/common/hd_transform.h"
#include "models/common/numbered_images.h"
#include "models/common/settings.h"
#include "models/common/template_format.h"
#include "models/common/tile_rows.h"
#include "models/common/tower_layout.h"
#include "models/phi3_v/phi3_v.h"

namespace fovea::phi3_v {
namespace {

constexpr int kHeadSize = 64;

VisionTransformer load_clip(const Config& settings, const Config& preprocessor, const WeightLoader& weights) {
  require_setting(settings, "name", "clip_vision_model");
  require_setting(settings, "type_feature", "patch");
  const TowerSettings tower{.design = TowerSettings::Design::clip,
                            .activation = Activation::quick_gelu,
                            .epsilon = 1e-5F,
                            .patching = read_patching(preprocessor, clip_patching(kPatch)),
                            .positions = kPatchesPerSide * kPatchesPerSide};
  return load_tower(with_stored_sizes(tower, weights, kHeadSize, read_unused_layers(settings)), weights);
}

class Phi3vEncoder final : public TileEncoder {
 public:
  Phi3vEncoder(VisionTransformer tower, Mlp projector)
      : tower_(std::move(tower)), projector_(std::move(projector)) {}

  std::vector<Tensor> encode(Device& device, std::span<const Tile* const> tiles,
                             const std::stop_token& stop) const override {
    Tensor x = merge_patches(device, tower_.forward(device, tiles, kMerge, stop), kMerge);
    x = device.mlp(x, projector_, {});
    return split_rows(device, std::move(x), tokens_of_tiles(tiles, kPatch * kMerge));
  }

  double multiply_adds(const ImagePlan& plan) const override {
    constexpr int kCells = kPatchesPerSide * kPatchesPerSide / (kMerge * kMerge);
    return static_cast<double>(plan.tiles.size()) *
           (tower_.multiply_adds_per_tile() + kCells * projector_.elements());
  }

 private:
  VisionTransformer tower_;
  Mlp projector_;
};

Network load_network(const ModelFolder& folder, const WeightLoader& weights) {
  const Config config = folder.config("config.json");
  require_hd_layout(config.section("embd_layer"));
  const WeightLoader model = weights.under("model");
  const WeightLoader vision = model.for_images().under("vision_embed_tokens");
  // The table has two names, and a fine-tune may be saved with either.
  Phi3Settings settings;
  if (!model.has(settings.embeddings) && vision.has("wte.weight"))
    settings.embeddings = "vision_embed_tokens.wte.weight";
  Decoder decoder = load_phi3(config, weights, model, settings);
  VisionTransformer tower = load_clip(config.section("img_processor"), require_image_settings(folder),
                                      vision.under("img_processor.vision_model"));
  const HdProjector projector(vision, tower.width() * kMerge * kMerge, decoder.width());
  return {std::make_unique<Phi3vEncoder>(std::move(tower), projector.mlp), projector.separators,
          std::move(decoder)};
}

std::unique_ptr<PromptFormat> load_format(const ModelFolder& folder, const Tokenizer& tokenizer,
                                          std::string_view chat_template) {
  // The settings name only the last two, and the model ends its turn with the first.
  constexpr std::string_view kStops[] = {"<|end|>", "<|endoftext|>", "</s>"};
  return numbered_image_format(folder, tokenizer, chat_template,
                               {.image_token = "<|image|>", .after_image = "\n", .stop_tokens = kStops});
}

Network load_text_network(const ModelFolder& folder, const WeightLoader& weights) {
  return {.decoder = load_phi3(folder.config("config.json"), weights, weights.under("model"), {})};
}

std::unique_ptr<PromptFormat> load_text_format(const ModelFolder& folder, const Tokenizer& tokenizer,
                                               std::string_view chat_template) {
  return std::make_unique<TemplateFormat>(
      folder, tokenizer,
      FormatSettings{
          .chosen_template = chat_template, .fallback_template = "phi3", .stop_tokens = {"<|end|>"}});
}

constexpr std::string_view kModelTypes[] = {"phi3_v"};
constexpr std::string_view kTextModelTypes[] = {"phi3"};

}  // namespace

const Family kFamily{.name = "Phi-3.5-Vision, Phi-3-Vision",
                     .model_types = kModelTypes,
                     .load_tiler = load_tiler,
                     .load_format = load_format,
                     .load_network = load_network,
                     .gguf_layouts = gguf_layouts,
                     .builtin_templates = builtin_templates};

const Family kTextFamily{.name = "Phi-3, Phi-4",
                         .model_types = kTextModelTypes,
                         .load_format = load_text_format,
                         .load_network = load_text_network,
                         .gguf_layouts = text_gguf_layouts};

}  // namespace fovea::phi3_v
