#include <algorithm>
#include <cmath>

#include "checkpoint/rewritten_weights.h"
#include "models/common/grid_rope.h"
#include "models/common/settings.h"
#include "models/common/tile_rows.h"
#include "models/common/tower_layout.h"
#include "models/qwen/qwen.h"

namespace fovea::qwen {
namespace {

constexpr float kEpsilon = 1e-6F;  // in no configuration

constexpr LayerNames kQwen25Layers{.list = "blocks",
                                   .norm = Norm::Kind::rms,
                                   .attention_norm = "norm1",
                                   .attention = "attn",
                                   .fused_qkv = "qkv",
                                   .output = "proj",
                                   .mlp_norm = "norm2",
                                   .gate = "mlp.gate_proj",
                                   .up = "mlp.up_proj",
                                   .down = "mlp.down_proj"};

constexpr LayerNames kQwen3Layers{.list = "blocks",
                                  .attention_norm = "norm1",
                                  .attention = "attn",
                                  .fused_qkv = "qkv",
                                  .output = "proj",
                                  .mlp_norm = "norm2",
                                  .up = "mlp.linear_fc1",
                                  .down = "mlp.linear_fc2"};

Linear load_patch_embedding(const QwenConfig& model, int width, const WeightLoader& weights) {
  const int frames = model.vision.size("temporal_patch_size", 2);
  return {pack_still_kernel(weights, width, frames, model.patch),
          model.is_qwen3 ? weights.tensor("bias", {width}) : Tensor{}};
}

/// The kernel's slices, for a clip's frames. The first takes the bias.
std::vector<Linear> load_frame_embeddings(const QwenConfig& model, int width, const WeightLoader& weights,
                                          const Tensor& bias) {
  const int frames = model.vision.size("temporal_patch_size", 2);
  const int pixels = model.patch * model.patch;
  TensorView kernel = weights.view("weight", {width, 3, frames, model.patch, model.patch});
  std::vector<Linear> slices;
  for (int frame = 0; frame < frames; ++frame) {
    const TensorView slice = summed_columns(kernel, 3 * pixels, [=](int column) {
      return column / pixels % frames == frame ? column / (frames * pixels) * pixels + column % pixels : -1;
    });
    slices.push_back({weights.pack(slice), frame == 0 ? bias : Tensor{}});
    std::erase_if(kernel.deltas, [](const WeightDelta& delta) { return delta.kind == DeltaKind::bias; });
  }
  return slices;
}

Rows load_position_table(const Config& vision, int width, const WeightLoader& weights) {
  const int count = vision.size("num_position_embeddings");
  const long side = std::lround(std::sqrt(count));
  if (side * side != count) vision.reject("num_position_embeddings", "must be a square");
  return {width, weights.view("pos_embed.weight", {count, width}).to_floats()};
}

void set_windows(const QwenConfig& model, std::vector<TransformerLayer>& layers) {
  const int window = model.vision.size("window_size") / model.merge / model.patch * model.merge;
  if (window < 1 || window > 4096)
    model.vision.reject("window_size", "must be from one token to 4096 patches");
  const auto full = model.vision.get<std::vector<int>>("fullatt_block_indexes");
  if (std::ranges::any_of(full, [&](int layer) { return layer < 0 || layer >= std::ssize(layers); })) {
    model.vision.reject("fullatt_block_indexes", "must name layers of the tower");
  }
  for (int i = 0; i < std::ssize(layers); ++i)
    layers[i].attention.window = std::ranges::count(full, i) > 0 ? 0 : window;
}

VisionTransformer load_vision(const QwenConfig& model, const Config& image_settings,
                              const WeightLoader& weights) {
  const Config& vision = model.vision;
  const TowerSettings settings = read_tower(model, image_settings);
  const int width = settings.width;
  const LayerNames& layout = model.is_qwen3 ? kQwen3Layers : kQwen25Layers;
  require_no_more_layers(vision, "depth", layout, weights);
  VisionTransformer tower{
      .patching = settings.patching,
      .patch_embedding = load_patch_embedding(model, width, weights.under("patch_embed.proj")),
      .stretched_positions = model.is_qwen3 ? load_position_table(vision, width, weights) : Rows{},
      .rope = read_axial_rope(vision, "num_heads", settings.heads.size),
      .layers = load_layers(settings, layout, weights)};
  tower.frame_embeddings =
      load_frame_embeddings(model, width, weights.under("patch_embed.proj"), tower.patch_embedding.bias);
  if (model.is_qwen3) return tower;
  set_windows(model, tower.layers);
  // Qwen2.5-VL's tower passes F16's range on some images.
  for (TransformerLayer& layer : tower.layers) layer.feed_forward.mlp.exceeds_f16 = true;
  return tower;
}

/// Turns merged patches into the decoder's embeddings.
struct Merger {
  /// The norm takes each run of `norm_width` columns on its own.
  Merger(const QwenConfig& model, const WeightLoader& weights, int norm_width, int inputs, int outputs)
      : norm(model.is_qwen3 ? weights.norm("norm", norm_width, Norm::Kind::layer, kEpsilon)
                            : weights.norm("ln_q", norm_width, Norm::Kind::rms, kEpsilon)),
        mlp{.up = weights.linear(model.is_qwen3 ? "linear_fc1" : "mlp.0", inputs, inputs, Bias::yes),
            .down = weights.linear(model.is_qwen3 ? "linear_fc2" : "mlp.2", outputs, inputs, Bias::yes),
            .activation = Activation::gelu_erf} {
    norm.group = norm_width;
  }

  Norm norm;
  Mlp mlp;
};

class QwenEncoder final : public TileEncoder {
 public:
  QwenEncoder(const QwenConfig& model, const Config& image_settings, const WeightLoader& visual,
              int decoder_width)
      : merge_(model.merge), tower_(load_vision(model, image_settings, visual)), taps_(model.taps) {
    const int merged = tower_.width() * merge_ * merge_;
    mergers_.emplace_back(model, visual.under("merger"), tower_.width(), merged, decoder_width);
    for (int i = 0; i < deepstack(); ++i) {
      if (taps_[i] <= (i > 0 ? taps_[i - 1] : -1) || taps_[i] >= std::ssize(tower_.layers)) {
        model.vision.reject("deepstack_visual_indexes", "must name layers of the tower, in order");
      }
      mergers_.emplace_back(model, visual.under("deepstack_merger_list", i), merged, merged, decoder_width);
    }
  }

  int deepstack() const { return static_cast<int>(taps_.size()); }

  std::vector<Tensor> encode(Device& device, std::span<const Tile* const> tiles,
                             const std::stop_token& stop) const override {
    std::vector<Tensor> rows;
    // A pass that requests share may have both stills and a clip's tiles.
    for (auto first = tiles.begin(), end = first; first != tiles.end(); first = end) {
      end = std::find_if(first, tiles.end(),
                         [&](const Tile* tile) { return tile->frames != (*first)->frames; });
      const std::span<const Tile* const> alike(first, end);
      const std::vector<int> lengths = tokens_of_tiles(alike, tower_.patching.side * merge_);
      std::ranges::move(split_rows(device, embed(device, alike, stop), lengths), std::back_inserter(rows));
    }
    return rows;
  }

  double multiply_adds(const ImagePlan& plan) const override {
    return tower_.multiply_adds(plan.tokens() * merge_ * merge_) +
           plan.tokens() * mergers_.front().mlp.elements() * (1 + deepstack());
  }

 private:
  Tensor embed(Device& device, std::span<const Tile* const> tiles, const std::stop_token& stop) const {
    const auto project = [&](const Tensor& patches, const Merger& merger) {
      return device.mlp(device.norm(merge_patches(device, patches, merge_), merger.norm), merger.mlp, {});
    };
    std::vector<Tensor> parts(1);
    const Tensor last = tower_.forward(device, tiles, merge_, stop, {}, [&](int layer, const auto& output) {
      if (std::ranges::count(taps_, layer) > 0) parts.push_back(project(output(), mergers_[parts.size()]));
    });
    parts.front() = project(last, mergers_.front());
    return side_by_side(device, parts);
  }

  int merge_;
  VisionTransformer tower_;
  std::vector<int> taps_;
  std::vector<Merger> mergers_;  ///< for the last layer, and then for each tap
};

}  // namespace

TowerSettings read_tower(const QwenConfig& model, const Config& image_settings) {
  const Config& vision = model.vision;
  const int width = vision.size("hidden_size");
  const Patching patching =
      model.is_qwen3 ? Patching{model.patch, {0.5, 0.5, 0.5}, {0.5, 0.5, 0.5}} : clip_patching(model.patch);
  return {.width = width,
          .mlp_width = vision.size("intermediate_size"),
          .layers = vision.size("depth"),
          .heads = read_tower_heads(vision, "num_heads", width),
          .activation = read_activation(vision, "hidden_act", "silu"),
          .epsilon = kEpsilon,
          .patching = read_patching(image_settings, patching)};
}

std::unique_ptr<TileEncoder> load_encoder(const QwenConfig& model, const Config& image_settings,
                                          const WeightLoader& weights, Decoder& decoder) {
  // Some versions of transformers saved Qwen3.5's fine-tunes with the tower inside the decoder.
  const WeightLoader visual =
      weights.under_any({"visual", "model.visual", "model.language_model.visual"}, "patch_embed.proj.weight");
  auto encoder = std::make_unique<QwenEncoder>(model, image_settings, visual, decoder.width());
  decoder.deepstack = encoder->deepstack();
  return encoder;
}

}  // namespace fovea::qwen
