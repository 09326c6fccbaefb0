#pragma once

// The image layout of the Phi vision models: a global view, a grid of tiles, and learned separators.

#include <functional>
#include <vector>

#include "checkpoint/config.h"
#include "models/tiler.h"
#include "nn/weight_loader.h"

namespace fovea {

/// The rows of Network::separators.
constexpr int kRowSeparator = 0;
constexpr int kViewSeparator = 1;

/// Tile 0 is the global view, and the grid's tiles follow row by row. `cells` is the size of the map of cells
/// that the grid becomes, `global_cells` the side of the global view's, and cell(y, x) says where a cell of
/// the map comes from. Each row of either ends with a row separator, and the view separator lies between
/// them.
ImagePlan plan_hd(Size resized, Size grid, int tile_side, Size cells, int global_cells,
                  const std::function<RowRef(int y, int x)>& cell);

/// The tiles of such a plan, from the padded picture.
std::vector<Tile> cut_hd(const RgbImage& canvas, const ImagePlan& plan);

/// `img_projection`, and `sub_GN` and `glb_GN` put through it.
struct HdProjector {
  HdProjector(const WeightLoader& weights, int inputs, int outputs);

  Mlp mlp;
  std::function<Tensor(Device&)> separators;
};

/// The layers at the tower's end whose features are not taken, from an `img_processor` section.
int read_unused_layers(const Config& tower);

/// Fails unless an `embd_layer` section describes this layout.
void require_hd_layout(const Config& layer);

}  // namespace fovea
