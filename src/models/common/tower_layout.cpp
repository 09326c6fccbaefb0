#include "models/common/tower_layout.h"

#include <algorithm>
#include <functional>

#include "base/error.h"
#include "checkpoint/rewritten_weights.h"
#include "models/common/settings.h"

namespace fovea {
namespace {

TransformerLayer load_layer(const TowerSettings& settings, const LayerNames& layout,
                            const WeightLoader& layer) {
  const int width = settings.width;
  const Bias bias = layout.bias;
  const WeightLoader attention = layer.under(layout.attention);
  const auto head_norm = [&](const char* name) -> std::optional<Norm> {
    if (!layout.head_norms) return std::nullopt;
    Norm norm = attention.norm(name, settings.heads.size, layout.norm, settings.epsilon);
    norm.group = settings.heads.size;
    return norm;
  };
  return {{.heads = settings.heads,
           .input_norm = layer.norm(layout.attention_norm, width, layout.norm, settings.epsilon),
           .qkv = layout.fused_qkv != nullptr
                      ? attention.linear(layout.fused_qkv, 3 * width, width, bias)
                      : attention.stacked_linear({{"q_proj", width}, {"k_proj", width}, {"v_proj", width}},
                                                 width, bias),
           .query_norm = head_norm("q_norm"),
           .key_norm = head_norm("k_norm"),
           .output = attention.linear(layout.output, width, width, bias)},
          {.input_norm = layer.norm(layout.mlp_norm, width, layout.norm, settings.epsilon),
           .mlp = {.gate = layout.gate != nullptr ? layer.linear(layout.gate, settings.mlp_width, width, bias)
                                                  : Linear{},
                   .up = layer.linear(layout.up, settings.mlp_width, width, bias),
                   .down = layer.linear(layout.down, width, settings.mlp_width, bias),
                   .activation = settings.activation}}};
}

[[noreturn]] void reject_depth(const Config& vision, std::string_view key) {
  vision.reject(key, "is less than the layers in the checkpoint");
}

Tensor load_class_token(const WeightLoader& embeddings, const TensorView& position) {
  Rows token{position.columns, embeddings.view("class_embedding", {position.columns}).to_floats()};
  std::ranges::transform(token.values, position.to_floats(), token.values.begin(), std::plus());
  return embeddings.upload(view_of(token));
}

}  // namespace

int stored_layers(const WeightLoader& tower) {
  // The last layer with either tensor counts, so that a missing tensor is reported and not taken for the end.
  constexpr int kDeepest = 256;
  for (int count = kDeepest; count > 0; --count) {
    const WeightLoader layer = tower.under("encoder.layers", count - 1);
    if (layer.has("layer_norm1.weight") || layer.has("mlp.fc2.weight")) return count;
  }
  return 0;
}

TowerSettings with_stored_sizes(TowerSettings settings, const WeightLoader& tower, int head_size,
                                int unused_layers) {
  settings.width = tower.size("embeddings.patch_embedding.weight", 0);
  settings.mlp_width = tower.size("encoder.layers.0.mlp.fc1.weight", 0);
  settings.layers = stored_layers(tower) - unused_layers;
  if (settings.width % head_size != 0) {
    fail("tensor embeddings.patch_embedding.weight has {} rows, which is not whole heads of {}",
         settings.width, head_size);
  }
  if (settings.layers < 1) fail("the checkpoint has too few vision layers: {}", stored_layers(tower));
  const int heads = settings.width / head_size;
  settings.heads = {heads, heads, heads, head_size};
  return settings;
}

VisionTransformer load_tower(const TowerSettings& settings, const WeightLoader& tower) {
  const int width = settings.width;
  const int side = settings.patching.side;
  const int class_tokens = settings.design == TowerSettings::Design::clip ? 1 : 0;
  const WeightLoader embeddings = tower.under("embeddings");
  const TensorView positions =
      embeddings.view("position_embedding.weight", {class_tokens + settings.positions, width});

  VisionTransformer result{.patching = settings.patching,
                           .patch_embedding = {embeddings.pack(
                               embeddings.view("patch_embedding.weight", {width, 3, side, side}))}};
  const TensorView of_patches = positions.slice_rows(class_tokens, settings.positions);
  if (settings.stretches_positions) {
    result.stretched_positions = {width, of_patches.to_floats()};
  } else {
    result.positions = tower.upload(of_patches);
  }
  if (settings.design == TowerSettings::Design::clip) {
    result.class_token = load_class_token(embeddings, positions.slice_rows(0, 1));
    result.first_norm = tower.norm("pre_layrnorm", width, Norm::Kind::layer, settings.epsilon);  // sic
  } else {
    result.patch_embedding.bias = embeddings.tensor("patch_embedding.bias", {width});
  }
  result.layers = load_layers(settings, {}, tower);
  if (settings.final_norm)
    result.final_norm = tower.norm("post_layernorm", width, Norm::Kind::layer, settings.epsilon);
  return result;
}

TowerSettings read_siglip(const Config& vision, const Config& preprocessor) {
  const int width = vision.size("hidden_size");
  const int patch = vision.size("patch_size");
  const int side = vision.size("image_size", 224) / patch;
  return {.width = width,
          .mlp_width = vision.size("intermediate_size", 3072),
          .layers = vision.size("num_hidden_layers", 12),
          .final_norm = true,
          .heads = read_tower_heads(vision, "num_attention_heads", width),
          .activation = read_activation(vision, "hidden_act", "gelu_pytorch_tanh"),
          .epsilon = read_positive(vision, "layer_norm_eps", 1e-6),
          .patching = read_patching(preprocessor, {patch, {0.5, 0.5, 0.5}, {0.5, 0.5, 0.5}}),
          .positions = side * side};
}

VisionTransformer load_siglip(const Config& vision, const Config& preprocessor, const WeightLoader& tower) {
  const TowerSettings settings = read_siglip(vision, preprocessor);
  if (stored_layers(tower) > settings.layers) reject_depth(vision, "num_hidden_layers");
  return load_tower(settings, tower);
}

HeadShape read_tower_heads(const Config& vision, std::string_view key, int width) {
  const int heads = vision.size(key);
  if (width % heads != 0) vision.reject(key, "must divide hidden_size");
  return {heads, heads, heads, width / heads};
}

int read_patch_size(const Config& vision) {
  const int patch = vision.size("patch_size");
  if (patch > 64) vision.reject("patch_size", "must be at most 64");
  return patch;
}

int read_merge_size(const Config& config) {
  const int merge = config.size("spatial_merge_size", 2);
  if (merge > 8) config.reject("spatial_merge_size", "must be at most 8");
  return merge;
}

Matrix pack_still_kernel(const WeightLoader& weights, int width, int frames, int patch) {
  const int pixels = patch * patch;
  return weights.pack(
      summed_columns(weights.view("weight", {width, 3, frames, patch, patch}), 3 * pixels,
                     [&](int column) { return column / (frames * pixels) * pixels + column % pixels; }));
}

Matrix pack_merge_kernel(const WeightLoader& weights, const TensorView& kernel, int square) {
  const int patches = square * square;
  const int width = kernel.columns / patches;
  return weights.pack_columns(kernel, [&](int column) { return column % width * patches + column / width; });
}

std::vector<TransformerLayer> load_layers(const TowerSettings& settings, const LayerNames& layout,
                                          const WeightLoader& tower) {
  check_heads(settings.heads);
  std::vector<TransformerLayer> layers;
  for (int i = 0; i < settings.layers; ++i)
    layers.push_back(load_layer(settings, layout, tower.under(layout.list, i).with(Tolerance::high)));
  return layers;
}

void require_no_more_layers(const Config& vision, std::string_view key, const LayerNames& layout,
                            const WeightLoader& tower) {
  if (tower.under(layout.list, vision.size(key)).under(layout.attention_norm).has("weight"))
    reject_depth(vision, key);
}

}  // namespace fovea
