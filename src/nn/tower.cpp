#include "nn/tower.h"

#include "base/error.h"

namespace fovea {
namespace {

/// A pass's index lists.
struct PassIndex {
  std::vector<RowRef> patches;        ///< of all the tiles' patches, those that run
  std::vector<RowRef> positions;      ///< their positions
  std::vector<RowRef> with_class;     ///< those rows (source 0) and each tile's class token (source 1)
  std::vector<RowRef> without_class;  ///< the way back
  std::vector<AttentionSpan> spans;

  PassIndex(std::span<const PatchList> lists, int patches_per_tile, int class_tokens) {
    for (int first_patch = 0; const PatchList& list : lists) {
      with_class.insert(with_class.end(), class_tokens, {1, 0});
      for (const auto [index, position] : list.patches) {
        without_class.push_back({0, static_cast<int>(with_class.size())});
        with_class.push_back({0, static_cast<int>(patches.size())});
        patches.push_back({0, first_patch + index});
        positions.push_back({0, position});
      }
      spans.push_back({class_tokens + static_cast<int>(list.patches.size()), class_tokens + list.keys});
      first_patch += patches_per_tile;
    }
  }
};

}  // namespace

PatchList PatchList::whole_tile(int count) {
  PatchList list{.keys = count};
  for (int i = 0; i < count; ++i) list.patches.push_back({i, i});
  return list;
}

Tensor Tower::forward(Device& device, std::span<const Tile* const> tiles, std::vector<PatchList> lists,
                      const std::stop_token& stop) const {
  if (lists.empty()) lists.assign(tiles.size(), PatchList::whole_tile(positions.rows));
  const PassIndex index(lists, positions.rows, class_token.rows);
  Tensor x = select_rows(device, device.patchify(tiles, patching), index.patches);
  x = device.linear(x, patch_embedding, {select_rows(device, positions, index.positions)});
  if (class_token) x = device.gather_rows(std::array{x, class_token}, index.with_class);
  if (first_norm) x = device.norm(x, *first_norm);
  for (const Block& block : blocks) {
    throw_if_stopped(stop);
    const auto [q, k, v] = start_block(device, block, heads, x);
    x = finish_block(device, block, x, device.attention(q, k, v, heads, index.spans));
  }
  if (final_norm) x = device.norm(x, *final_norm);
  return class_token ? select_rows(device, x, index.without_class) : x;
}

double Tower::multiply_adds(const PatchList& list) const {
  double per_row = patch_embedding.elements();
  for (const Block& block : blocks)
    per_row += block.elements() + 2.0 * (class_token.rows + list.keys) * width();
  return per_row * static_cast<double>(class_token.rows + list.patches.size());
}

}  // namespace fovea
