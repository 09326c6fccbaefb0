#pragma once

// The tensor layout that CLIP and SigLIP towers share.

#include <cstdint>

#include "nn/tower.h"
#include "nn/weight_loader.h"

namespace fovea {

struct TowerSettings {
  enum class Design : std::uint8_t {
    siglip,  ///< the patch embedding has a bias
    clip,    ///< it has none, and there are a class token and a norm before the first block
  };

  Design design = Design::siglip;
  int width = 0;
  int mlp_width = 0;
  int blocks = 0;  ///< that are run
  bool final_norm = false;
  HeadShape heads;
  Activation activation = Activation::none;
  float epsilon = 0;
  Patching patching;
  int positions = 0;  ///< patches in a tile
};

int stored_blocks(const WeightLoader& tower);

/// Fills in the widths, heads and blocks of a tower that no configuration describes, from its tensors.
/// Its features are taken before the last `unused_blocks`.
TowerSettings with_stored_sizes(TowerSettings settings, const WeightLoader& tower, int head_size,
                                int unused_blocks);

Tower load_tower(const TowerSettings& settings, const WeightLoader& tower);

}  // namespace fovea
