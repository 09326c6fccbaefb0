#include "models/common/tower_layout.h"

#include <algorithm>
#include <functional>

#include "base/error.h"
#include "device/checks.h"

namespace fovea {
namespace {

Block load_block(const TowerSettings& settings, const WeightLoader& block) {
  const int width = settings.width;
  const WeightLoader attention = block.under("self_attn");
  return {.attention_norm = block.norm("layer_norm1", width, Norm::Kind::layer, settings.epsilon),
          .qkv = attention.stacked_linear({{"q_proj", width}, {"k_proj", width}, {"v_proj", width}}, width,
                                          Bias::yes),
          .attention_output = attention.linear("out_proj", width, width, Bias::yes),
          .mlp_norm = block.norm("layer_norm2", width, Norm::Kind::layer, settings.epsilon),
          .mlp = {.up = block.linear("mlp.fc1", settings.mlp_width, width, Bias::yes),
                  .down = block.linear("mlp.fc2", width, settings.mlp_width, Bias::yes),
                  .activation = settings.activation}};
}

Tensor load_class_token(const WeightLoader& embeddings, const TensorView& position) {
  Rows token{position.columns, embeddings.view("class_embedding", {position.columns}).to_floats()};
  std::ranges::transform(token.values, position.to_floats(), token.values.begin(), std::plus());
  return embeddings.device().upload(view_of(token));
}

}  // namespace

int stored_blocks(const WeightLoader& tower) {
  // The last block with either tensor counts, so that a missing tensor is reported and not taken for the end.
  constexpr int kDeepest = 256;
  for (int count = kDeepest; count > 0; --count) {
    const WeightLoader block = tower.under("encoder.layers", count - 1);
    if (block.has("layer_norm1.weight") || block.has("mlp.fc2.weight")) return count;
  }
  return 0;
}

TowerSettings with_stored_sizes(TowerSettings settings, const WeightLoader& tower, int head_size,
                                int unused_blocks) {
  settings.width = tower.size("embeddings.patch_embedding.weight", 0);
  settings.mlp_width = tower.size("encoder.layers.0.mlp.fc1.weight", 0);
  settings.blocks = stored_blocks(tower) - unused_blocks;
  if (settings.width % head_size != 0) {
    fail("tensor embeddings.patch_embedding.weight has {} rows, which is not whole heads of {}",
         settings.width, head_size);
  }
  if (settings.blocks < 1) fail("the checkpoint has too few vision layers: {}", stored_blocks(tower));
  const int heads = settings.width / head_size;
  settings.heads = {heads, heads, heads, head_size};
  return settings;
}

Tower load_tower(const TowerSettings& settings, const WeightLoader& tower) {
  const int width = settings.width;
  const int side = settings.patching.side;
  check_heads(settings.heads);
  const int class_tokens = settings.design == TowerSettings::Design::clip ? 1 : 0;
  const WeightLoader embeddings = tower.under("embeddings");
  const TensorView positions =
      embeddings.view("position_embedding.weight", {class_tokens + settings.positions, width});

  Tower result{
      .heads = settings.heads,
      .patching = settings.patching,
      .patch_embedding = {embeddings.pack(embeddings.view("patch_embedding.weight", {width, 3, side, side}))},
      .positions = tower.device().upload(positions.slice_rows(class_tokens, settings.positions))};
  if (settings.design == TowerSettings::Design::clip) {
    result.class_token = load_class_token(embeddings, positions.slice_rows(0, 1));
    result.first_norm = tower.norm("pre_layrnorm", width, Norm::Kind::layer, settings.epsilon);  // sic
  } else {
    result.patch_embedding.bias = embeddings.tensor("patch_embedding.bias", {width});
  }
  for (int i = 0; i < settings.blocks; ++i)
    result.blocks.push_back(load_block(settings, tower.under("encoder.layers", i)));
  if (settings.final_norm)
    result.final_norm = tower.norm("post_layernorm", width, Norm::Kind::layer, settings.epsilon);
  return result;
}

}  // namespace fovea
