#include "models/common/hd_transform.h"

#include <algorithm>

#include "image/canvas.h"
#include "models/common/settings.h"

namespace fovea {
namespace {

struct Tap {
  int index;
  float weight;
};

/// PyTorch's bicubic filter without antialiasing, for shrinking `length` by a whole factor.
std::vector<Tap> bicubic_taps(int output, int factor, int length) {
  const int centre = factor * output + factor / 2;
  if (factor % 2 == 1) return {{centre, 1}};
  return {{std::max(centre - 2, 0), -3 / 32.0F},
          {centre - 1, 19 / 32.0F},
          {centre, 19 / 32.0F},
          {std::min(centre + 1, length - 1), -3 / 32.0F}};
}

/// In floats, neither rounded nor clamped, as the reference leaves it.
Tile global_view(const RgbImage& canvas, Size grid) {
  const int side = canvas.size.width / grid.width;
  std::vector<std::vector<Tap>> across(side);
  for (int x = 0; x < side; ++x) across[x] = bicubic_taps(x, grid.width, canvas.size.width);
  Tile tile{.size = {side, side}, .floats = std::vector<float>(std::size_t{3} * side * side)};
  for (int y = 0; y < side; ++y) {
    for (const Tap& row : bicubic_taps(y, grid.height, canvas.size.height)) {
      const std::uint8_t* in = &canvas.pixels[std::size_t{3} * row.index * canvas.size.width];
      float* out = &tile.floats[std::size_t{3} * y * side];
      for (int i = 0; i < 3 * side; ++i) {
        for (const Tap& column : across[i / 3]) {
          out[i] += row.weight * column.weight * static_cast<float>(in[3 * column.index + i % 3]);
        }
      }
    }
  }
  return tile;
}

}  // namespace

ImagePlan plan_hd(Size resized, Size grid, int tile_side, Size cells, int global_cells,
                  const std::function<RowRef(int y, int x)>& cell) {
  ImagePlan plan{
      .resized = resized, .grid = grid, .tiles = {{grid.width * tile_side, 0, tile_side, tile_side}}};
  for (const Rect& place : grid_places(grid, tile_side)) plan.tiles.push_back(place);
  const int separators = static_cast<int>(plan.tiles.size());
  for (int y = 0; y < cells.height; ++y) {
    for (int x = 0; x < cells.width; ++x) plan.rows.push_back(cell(y, x));
    plan.rows.push_back({separators, kRowSeparator});
  }
  plan.rows.push_back({separators, kViewSeparator});
  for (int y = 0; y < global_cells; ++y) {
    for (int x = 0; x < global_cells; ++x) plan.rows.push_back({0, y * global_cells + x});
    plan.rows.push_back({separators, kRowSeparator});
  }
  return plan;
}

std::vector<Tile> cut_hd(const RgbImage& canvas, const ImagePlan& plan) {
  std::vector<Tile> tiles{global_view(canvas, plan.grid)};
  for (const Rect& place : std::span(plan.tiles).subspan(1)) tiles.push_back(to_tile(crop(canvas, place)));
  return tiles;
}

HdProjector::HdProjector(const WeightLoader& weights, int inputs, int outputs)
    : mlp{.up = weights.linear("img_projection.0", outputs, inputs, Bias::yes),
          .down = weights.linear("img_projection.2", outputs, outputs, Bias::yes),
          .activation = Activation::gelu_erf} {
  std::array<Tensor, 2> learned;
  learned[kRowSeparator] = weights.tensor("sub_GN", {1, 1, 1, inputs});
  learned[kViewSeparator] = weights.tensor("glb_GN", {1, 1, inputs});
  separators = [learned, projector = mlp](Device& device) {
    const std::array<RowRef, 2> both{{{0, 0}, {1, 0}}};
    return device.materialize(device.mlp(device.gather_rows(learned, both), projector, {}));
  };
}

int read_unused_layers(const Config& tower) {
  const int layer = tower.get("layer_idx", -2);
  if (layer >= 0) tower.reject("layer_idx", "must count from the end");
  return -1 - layer;
}

void require_hd_layout(const Config& layer) {
  require_setting(layer, "hd_transform_order", "sub_glb");
  require_setting(layer, "projection_cls", "mlp");
  require_flag(layer, "use_hd_transform", true);
  require_flag(layer, "with_learnable_separator", true);
}

}  // namespace fovea
