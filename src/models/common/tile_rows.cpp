#include "models/common/tile_rows.h"

namespace fovea {

std::vector<int> tokens_of_tiles(std::span<const Tile* const> tiles, int side) {
  std::vector<int> tokens;
  for (const Tile* tile : tiles) tokens.push_back((tile->size.width / side) * (tile->size.height / side));
  return tokens;
}

std::vector<Tensor> split_rows(Device& device, Tensor x, std::span<const int> lengths) {
  std::vector<Tensor> parts;
  for (int row = 0; const int length : lengths) {
    std::vector<RowRef> rows(length);
    for (RowRef& ref : rows) ref.row = row++;
    parts.push_back(select_rows(device, x, rows));
  }
  x = {};
  // A GPU computes them all in the first one's graph.
  for (Tensor& part : parts) part = device.materialize(part);
  return parts;
}

}  // namespace fovea
