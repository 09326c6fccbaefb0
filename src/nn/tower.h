#pragma once

#include <span>
#include <stop_token>
#include <vector>

#include "nn/block.h"

namespace fovea {

/// A vision transformer. A family fills in the fields.
struct Tower {
  HeadShape heads;
  Patching patching;
  Linear patch_embedding;
  Tensor positions;  ///< a row for each patch of a tile
  std::vector<Block> blocks;
  Norm final_norm;

  int width() const { return patch_embedding.weight.outputs; }

  /// A row for each patch, tile after tile. A tile attends only to itself.
  Tensor forward(Device& device, std::span<const Tile* const> tiles, const std::stop_token& stop) const;

  double multiply_adds_per_tile() const;
};

}  // namespace fovea
