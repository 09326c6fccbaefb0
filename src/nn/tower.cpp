#include "nn/tower.h"

#include "base/error.h"

namespace fovea {

Tensor Tower::forward(Device& device, std::span<const Tile* const> tiles, const std::stop_token& stop) const {
  const std::vector<AttentionSpan> spans(tiles.size(), {.rows = positions.rows, .keys = positions.rows});
  std::vector<RowRef> position_rows;
  for (const AttentionSpan& span : spans) {
    for (int row = 0; row < span.rows; ++row) position_rows.push_back({0, row});
  }
  Tensor x = device.linear(device.patchify(tiles, patching), patch_embedding,
                           device.gather_rows({&positions, 1}, position_rows));
  for (const Block& block : blocks) {
    throw_if_stopped(stop);
    const auto [q, k, v] = start_block(device, block, heads, x);
    x = finish_block(device, block, x, device.attention(q, k, v, heads, spans));
  }
  return device.norm(x, final_norm);
}

double Tower::multiply_adds_per_tile() const {
  double per_row = patch_embedding.weight.elements();
  for (const Block& block : blocks) per_row += block.elements() + 2.0 * positions.rows * width();
  return per_row * positions.rows;
}

}  // namespace fovea
