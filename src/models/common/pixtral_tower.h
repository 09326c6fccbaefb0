#pragma once

// Pixtral's tower, which has 2-D RoPE over the whole picture, with its resizing, its patch merger and its
// MLP.

#include "models/common/tower_layout.h"
#include "models/family.h"

namespace fovea {

struct PixtralTower {
  /// `config` is all of config.json.
  PixtralTower(const Config& config, bool merges_patches);

  bool has_merger;
  Config vision;  ///< with its defaults
  int patch;      ///< pixels on a side
  int merge;      ///< patches on a side of one token
};

TowerSettings read_pixtral_tower(const PixtralTower& model, const Config& image_settings);

std::unique_ptr<Tiler> load_pixtral_tiler(const PixtralTower& model, const ModelFolder& folder);

std::unique_ptr<TileEncoder> load_pixtral_encoder(const PixtralTower& model, const ModelFolder& folder,
                                                  const WeightLoader& weights, const Decoder& decoder);

}  // namespace fovea
