#pragma once

// The tensor layouts that towers share.

#include <cstdint>

#include "checkpoint/config.h"
#include "nn/tower.h"
#include "nn/weight_loader.h"

namespace fovea {

struct TowerSettings {
  enum class Design : std::uint8_t {
    siglip,  ///< the patch embedding has a bias
    clip,    ///< it has none, and there are a class token and a norm before the first layer
  };

  Design design = Design::siglip;
  int width = 0;
  int mlp_width = 0;
  int layers = 0;  ///< that are run
  bool final_norm = false;
  HeadShape heads;
  Activation activation = Activation::none;
  float epsilon = 0;
  Patching patching;
  int positions = 0;                 ///< patches in a tile
  bool stretches_positions = false;  ///< their table is square, and is stretched over tiles of any size
};

int stored_layers(const WeightLoader& tower);

/// Fills in the widths, heads and layers of a tower that no configuration describes, from its tensors.
/// Its features are taken before the last `unused_layers`.
TowerSettings with_stored_sizes(TowerSettings settings, const WeightLoader& tower, int head_size,
                                int unused_layers);

/// CLIP or SigLIP.
VisionTransformer load_tower(const TowerSettings& settings, const WeightLoader& tower);

TowerSettings read_siglip(const Config& vision, const Config& preprocessor);

/// All of a SigLIP tower that `vision` describes.
VisionTransformer load_siglip(const Config& vision, const Config& preprocessor, const WeightLoader& tower);

/// Heads of equal size, as many for keys and values as for queries.
HeadShape read_tower_heads(const Config& vision, std::string_view key, int width);

/// `patch_size`, and `spatial_merge_size` or 2, within limits that keep the sizes of tiles from overflowing.
int read_patch_size(const Config& vision);
int read_merge_size(const Config& config);

/// The `weight` of a patch embedding over several frames. A still picture stands for every frame, so the
/// frames' kernels are added up.
Matrix pack_still_kernel(const WeightLoader& weights, int width, int frames, int patch);

/// A kernel over `square` x `square` patches whose columns go channel by channel, for rows that merge_patches
/// has joined patch by patch.
Matrix pack_merge_kernel(const WeightLoader& weights, const TensorView& kernel, int square);

/// How a family names and builds a tower's layers. The defaults are CLIP's.
struct LayerNames {
  const char* list = "encoder.layers";
  Norm::Kind norm = Norm::Kind::layer;
  Bias bias = Bias::yes;
  const char* attention_norm = "layer_norm1";
  const char* attention = "self_attn";
  const char* fused_qkv = nullptr;  ///< under `attention`; if null, q_proj, k_proj and v_proj
  const char* output = "out_proj";  ///< under `attention`
  const char* mlp_norm = "layer_norm2";
  const char* gate = nullptr;
  const char* up = "mlp.fc1";
  const char* down = "mlp.fc2";
  bool head_norms = false;  ///< `q_norm` and `k_norm`, under `attention`
};

/// Uses the widths, layers, activation and epsilon of `settings`.
std::vector<TransformerLayer> load_layers(const TowerSettings& settings, const LayerNames& layout,
                                          const WeightLoader& tower);

/// Fails if the checkpoint has more layers than `vision` says under `key`.
void require_no_more_layers(const Config& vision, std::string_view key, const LayerNames& layout,
                            const WeightLoader& tower);

}  // namespace fovea
