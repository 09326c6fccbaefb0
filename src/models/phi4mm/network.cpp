#include <fmt/core.h>

#include "models/common/decoder_layouts.h"
#include "models/common/hd_transform.h"
#include "models/common/numbered_images.h"
#include "models/common/settings.h"
#include "models/common/tile_rows.h"
#include "models/common/tower_layout.h"
#include "models/phi4mm/phi4mm.h"

namespace fovea::phi4mm {
namespace {

constexpr int kHeadSize = 72;

constexpr TowerSettings kTower{.activation = Activation::gelu_tanh,
                               .epsilon = 1e-6F,
                               .patching = {kPatch, {0.5, 0.5, 0.5}, {0.5, 0.5, 0.5}},
                               .positions = kPatchesPerSide * kPatchesPerSide};

/// The patches of a tile's kept cells. The unmasked ones come first, with positions stretched over the whole
/// table. A masked one that shares a cell with them follows, at position 0 and as no key.
PatchList patches_to_run(Size masked) {
  const Size valid{kPatchesPerSide - masked.width, kPatchesPerSide - masked.height};
  const Size cells = kept_cells(masked);
  PatchList list{.keys = valid.width * valid.height};
  std::vector<PatchList::ListedPatch> padding;
  for (int y = 0; y < cells.height * kPool; ++y) {
    for (int x = 0; x < cells.width * kPool; ++x) {
      const int index = y * kPatchesPerSide + x;
      if (y < valid.height && x < valid.width) {
        const int row = kPatchesPerSide * y / valid.height;
        list.patches.push_back({index, row * kPatchesPerSide + kPatchesPerSide * x / valid.width});
      } else {
        padding.push_back({index, 0});
      }
    }
  }
  list.patches.insert(list.patches.end(), padding.begin(), padding.end());
  return list;
}

class Phi4mmEncoder final : public TileEncoder {
 public:
  Phi4mmEncoder(VisionTransformer tower, Mlp projector)
      : tower_(std::move(tower)), projector_(std::move(projector)) {}

  std::vector<Tensor> encode(Device& device, std::span<const Tile* const> tiles,
                             const std::stop_token& stop) const override {
    std::vector<PatchList> lists;
    std::vector<int> cell_counts;
    for (const Tile* tile : tiles) {
      const Size cells = kept_cells(tile->masked);
      lists.push_back(patches_to_run(tile->masked));
      cell_counts.push_back(cells.width * cells.height);
    }
    Tensor x = tower_.forward(device, tiles, kPool, stop, std::move(lists));
    x = device.mlp(device.average_rows(x, kPool * kPool), projector_, {});
    return split_rows(device, std::move(x), cell_counts);
  }

  double multiply_adds(const ImagePlan& plan) const override {
    double total = 0;
    for (int tile = 0; tile < std::ssize(plan.tiles); ++tile) {
      const Size masked = masked_patches(plan, tile);
      const Size cells = kept_cells(masked);
      total +=
          tower_.multiply_adds(patches_to_run(masked)) + cells.width * cells.height * projector_.elements();
    }
    return total;
  }

 private:
  VisionTransformer tower_;
  Mlp projector_;
};

AdapterSettings read_adapter(const Config& lora) {
  const int rank = lora.size("r");
  return {"vision", rank, static_cast<float>(lora.get<double>("lora_alpha") / rank)};
}

Network load_network(const ModelFolder& folder, const WeightLoader& weights) {
  const Config config = folder.config("config.json");
  const Config layout = config.section("embd_layer").section("image_embd_layer");
  require_hd_layout(layout);
  require_setting(layout, "image_token_compression_cls", "avg_pool_2d");
  if (layout.size("crop_size", kTile) != kTile) layout.reject("crop_size", fmt::format("must be {}", kTile));

  const WeightLoader model = weights.under("model");
  const WeightLoader vision = model.for_images().under("embed_tokens_extend.image_embed");
  const WeightLoader siglip = vision.under("img_processor");
  Decoder decoder = load_phi3(config, weights, model, {read_adapter(config.section("vision_lora"))});
  const int unused_layers = read_unused_layers(config.section("img_processor"));
  VisionTransformer tower = load_tower(with_stored_sizes(kTower, siglip, kHeadSize, unused_layers), siglip);
  const HdProjector projector(vision, tower.width(), decoder.width());
  return {std::make_unique<Phi4mmEncoder>(std::move(tower), projector.mlp), projector.separators,
          std::move(decoder)};
}

std::unique_ptr<PromptFormat> load_format(const ModelFolder& folder, const Tokenizer& tokenizer,
                                          std::string_view chat_template) {
  constexpr std::string_view kStops[] = {"<|end|>", "<|endoftext|>"};
  return numbered_image_format(folder, tokenizer, chat_template,
                               {.image_token = "<|endoftext10|>", .stop_tokens = kStops});
}

constexpr std::string_view kModelTypes[] = {"phi4mm"};
constexpr std::string_view kUnusedTensors[] = {".audio_embed.", ".speech."};

}  // namespace

const Family kFamily{.name = "Phi-4-multimodal",
                     .model_types = kModelTypes,
                     .load_tiler = load_tiler,
                     .load_format = load_format,
                     .load_network = load_network,
                     .gguf_layouts = gguf_layouts,
                     .unused_tensors = kUnusedTensors};

}  // namespace fovea::phi4mm
