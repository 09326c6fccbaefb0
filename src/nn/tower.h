#pragma once

#include <functional>
#include <optional>
#include <span>
#include <stop_token>
#include <vector>

#include "nn/attention.h"
#include "nn/feed_forward.h"
#include "nn/rope.h"
#include "nn/table_cache.h"

namespace fovea {

/// The patches of one tile that go through a tower, in the order in which they run.
struct PatchList {
  struct ListedPatch {
    int index;     ///< in the tile's raster order
    int position;  ///< a row of VisionTransformer::positions
  };

  std::vector<ListedPatch> patches;
  int keys = 0;  ///< only the first this many are attended to

  static PatchList whole_tile(int count);
};

struct TransformerLayer {
  Attention attention;
  FeedForward feed_forward;
};

/// A vision transformer.
struct VisionTransformer {
  Patching patching;
  Linear patch_embedding;
  Tensor positions;            ///< optional: a row for each patch of a tile
  Rows stretched_positions;    ///< optional: a square table, stretched over each tile
  bool aligns_corners = true;  ///< the centres of their corner cells meet, or else their outer edges do
  Rows column_positions;  ///< optional, with the next: a patch gets the sum of its column's and its row's
  Rows row_positions;
  Rope rope;           ///< optional: by a patch's row (y) and column (x)
  Tensor class_token;  ///< optional, with its position added; it is attended to but not returned
  std::optional<Norm> first_norm;
  std::vector<TransformerLayer> layers;  ///< their windows must be of one size
  std::optional<Norm> final_norm;
  mutable TableCache table_cache;
  /// In place of patch_embedding for a tile of several frames: one for each, whose results add up.
  std::vector<Linear> frame_embeddings;

  int width() const { return patch_embedding.weight.outputs; }

  /// Is called after each layer, and may ask for its output, in the order of forward()'s.
  using Tap = std::function<void(int layer, const std::function<Tensor()>& output)>;

  /// A row for each listed patch, tile after tile. A tile attends only to itself. No lists means whole tiles.
  /// The rows of each `square` x `square` patches come together; squares and their patches are in raster
  /// order. All tiles must have the same number of frames.
  Tensor forward(Device& device, std::span<const Tile* const> tiles, int square, const std::stop_token& stop,
                 std::vector<PatchList> lists = {}, const Tap& tap = {}) const;

  double multiply_adds(const PatchList& list) const;
  double multiply_adds(int patches) const { return multiply_adds(PatchList::whole_tile(patches)); }
  double multiply_adds_per_tile() const { return multiply_adds(positions.rows); }
};

}  // namespace fovea
