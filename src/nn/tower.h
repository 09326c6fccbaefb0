#pragma once

#include <optional>
#include <span>
#include <stop_token>
#include <vector>

#include "nn/block.h"

namespace fovea {

/// The patches of one tile that go through a tower, in the order in which they come out.
struct PatchList {
  struct Patch {
    int index;     ///< in the tile's raster order
    int position;  ///< a row of Tower::positions
  };

  std::vector<Patch> patches;
  int keys = 0;  ///< only the first this many are attended to

  static PatchList whole_tile(int count);
};

/// A vision transformer. A family fills in the fields.
struct Tower {
  HeadShape heads;
  Patching patching;
  Linear patch_embedding;
  Tensor positions;    ///< a row for each patch of a tile
  Tensor class_token;  ///< optional, with its position added; it is attended to but not returned
  std::optional<Norm> first_norm;
  std::vector<Block> blocks;
  std::optional<Norm> final_norm;

  int width() const { return patch_embedding.weight.outputs; }

  /// A row for each listed patch, tile after tile. A tile attends only to itself. No lists means whole tiles.
  Tensor forward(Device& device, std::span<const Tile* const> tiles, std::vector<PatchList> lists,
                 const std::stop_token& stop) const;

  double multiply_adds(const PatchList& list) const;
  double multiply_adds_per_tile() const { return multiply_adds(PatchList::whole_tile(positions.rows)); }
};

}  // namespace fovea
