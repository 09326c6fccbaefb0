#pragma once

// SigLIP on masked crops and a global view, 2x2 pooling, learned separators, an MLP, and a Phi-3 decoder
// with a LoRA adapter for requests that have an image. The audio tensors are never read.

#include "models/family.h"

namespace fovea::phi4mm {

extern const Family kFamily;

constexpr int kTile = 448;
constexpr int kPatch = 14;
constexpr int kPatchesPerSide = kTile / kPatch;
constexpr int kPool = 2;

/// Tile::masked for a tile of the plan.
Size masked_patches(const ImagePlan& plan, int tile);

/// The pooled cells of a tile that hold some of the picture. Only they are encoded, in raster order.
Size kept_cells(Size masked);

std::unique_ptr<Tiler> load_tiler(const ModelFolder& folder);

std::vector<gguf::ModelLayout> gguf_layouts();

}  // namespace fovea::phi4mm
