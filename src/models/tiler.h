#pragma once

#include <string>
#include <vector>

#include "device/ops.h"
#include "fovea/types/image.h"

namespace fovea {

class ThreadPool;

/// Where a tile of a clip lies in it. A still picture is a clip of one tile.
struct ClipPlace {
  int index = 0;
  int tiles = 1;
  double seconds_per_tile = 0;
};

/// What becomes of one image, worked out from its size alone.
struct ImagePlan {
  Size resized;  ///< the picture, before any padding or stretching to whole tiles
  Size grid;     ///< tiles across and down, a global view aside; patches if the picture is one tile

  /// The tiles to encode, each placed as in a drawing of them all.
  std::vector<Rect> tiles;

  /// The embeddings that the decoder gets. A source is a tile, or one past the tiles for the learned
  /// separators.
  std::vector<RowRef> rows;

  std::string notice;  ///< for the user, if fovea gives the image less than its makers would
  ClipPlace in_clip;

  int tokens() const { return static_cast<int>(rows.size()); }
  ImageCost cost() const { return {static_cast<int>(tiles.size()), tokens(), notice, resized}; }
};

/// A family's image preprocessing. It needs no weights and no tokenizer.
class Tiler {
 public:
  virtual ~Tiler() = default;

  /// `limits` are the operator's, and may raise the model's own tiling. A `request` stays within them, and
  /// its minimum raises an image to most_tokens(limits) at most.
  /// Fails if the limits contradict each other or the image cannot be made to fit.
  ImagePlan plan(Size image, const ImageBudget& limits, const ImageBudget& request = {}) const;

  /// Of a large square picture: what working memory is sized for.
  ImagePlan largest_plan(const ImageBudget& limits) const;
  int most_tokens(const ImageBudget& limits) const { return largest_plan(limits).tokens(); }

  /// `pool` may be null.
  virtual std::vector<Tile> cut(const RgbImage& image, const ImagePlan& plan, ThreadPool* pool) const = 0;

 protected:
  /// The family's steps of detail, from 1 to `most`.  More detail usually means more tokens.
  struct DetailRange {
    int usual;
    int most;
    bool fills_budget = false;  ///< a limit above the usual cost raises the detail
  };

  virtual DetailRange detail_range() const = 0;
  virtual ImagePlan plan_at(Size image, int detail) const = 0;

  struct DetailLevel {
    int detail;
    ImagePlan plan;
  };

  /// Both go step by step, and stop at the end of the range whether or not the count is reached.
  virtual void raise_to(int tokens, Size image, DetailLevel& step) const;
  virtual void lower_to(int tokens, Size image, DetailLevel& step) const;

 private:
  ImagePlan quartered(Size image, DetailLevel step) const;
};

/// The squares of a grid, row by row.
std::vector<Rect> grid_places(Size grid, int side);

/// An image that is one tile, in which each token covers `unit` pixels on a side.
ImagePlan single_tile_plan(Size resized, Size grid, int unit);

[[noreturn]] void fail_too_thin(Size image, Size resized, int shortest_side);

inline Tile to_tile(RgbImage image) {
  return {.size = image.size, .bytes = std::move(image.pixels)};
}

}  // namespace fovea
