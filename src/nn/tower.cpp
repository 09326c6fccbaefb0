#include "nn/tower.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "base/error.h"
#include "base/task_log.h"

namespace fovea {
namespace {

struct PatchPlace {
  Size grid;  ///< its tile's, in patches
  int y;
  int x;
};

/// A pass's index lists. Within a tile, the rows go window by window.
struct PassIndex {
  std::vector<RowRef> patches;          ///< of all the tiles' patches, those that run
  std::vector<RowRef> positions;        ///< their positions
  std::vector<PatchPlace> grid_places;  ///< and where they lie
  std::vector<RowRef> with_class;       ///< those rows (source 0) and each tile's class token (source 1)
  std::vector<RopePosition> places;     ///< for each row of with_class
  std::vector<RowRef> listed;           ///< the way back, to the lists' order
  std::vector<AttentionSpan> tiles;
  std::vector<AttentionSpan> windows;
  int stored_patches = 0;

  void add_tile(const PatchList& list, Size grid, int class_tokens, int window) {
    std::map<std::pair<int, int>, std::vector<std::size_t>> by_window;
    for (std::size_t i = 0; i < list.patches.size(); ++i) {
      const int y = list.patches[i].index / grid.width;
      const int x = list.patches[i].index % grid.width;
      by_window[window > 0 ? std::pair(y / window, x / window) : std::pair(0, 0)].push_back(i);
    }
    with_class.insert(with_class.end(), class_tokens, {1, 0});
    places.resize(with_class.size());
    const std::size_t first_listed = listed.size();
    listed.resize(first_listed + list.patches.size());
    for (const auto& [corner, members] : by_window) {
      for (const std::size_t i : members) {
        const auto [index, position] = list.patches[i];
        const int y = index / grid.width;
        const int x = index % grid.width;
        listed[first_listed + i] = {0, static_cast<int>(with_class.size())};
        with_class.push_back({0, static_cast<int>(patches.size())});
        places.push_back({{.y = static_cast<float>(y), .x = static_cast<float>(x)}});
        patches.push_back({0, stored_patches + index});
        positions.push_back({0, position});
        grid_places.push_back({grid, y, x});
      }
      windows.push_back({static_cast<int>(members.size()), static_cast<int>(members.size())});
    }
    tiles.push_back({class_tokens + static_cast<int>(list.patches.size()), class_tokens + list.keys});
    stored_patches += grid.width * grid.height;
  }
};

/// Samples a square table bilinearly, as if it were stretched over the patch's tile.
void stretch(const Rows& table, const PatchPlace& patch, std::span<float> out) {
  const int side = static_cast<int>(std::lround(std::sqrt(table.count())));
  struct BilinearSample {
    int low;
    int high;
    float share;  ///< of `high`

    float between(float first, float second) const { return first + (second - first) * share; }
  };
  const auto sample = [&](int index, int count) {
    const double at = count > 1 ? static_cast<double>(index) * (side - 1) / (count - 1) : 0;
    const int low = static_cast<int>(at);
    return BilinearSample{low, std::min(low + 1, side - 1), static_cast<float>(at - low)};
  };
  const BilinearSample down = sample(patch.y, patch.grid.height);
  const BilinearSample across = sample(patch.x, patch.grid.width);
  const auto corner = [&](int y, int x) { return table.row(y * side + x); };
  const std::array left{corner(down.low, across.low), corner(down.high, across.low)};
  const std::array right{corner(down.low, across.high), corner(down.high, across.high)};
  for (std::size_t i = 0; i < out.size(); ++i)
    out[i] = across.between(down.between(left[0][i], left[1][i]), down.between(right[0][i], right[1][i]));
}

void add_up_axes(const Rows& columns, const Rows& rows, const PatchPlace& patch, std::span<float> out) {
  if (patch.grid.width > columns.count() || patch.grid.height > rows.count())
    fail("an image of {}x{} patches has more than the {} positions on a side that the model knows",
         patch.grid.width, patch.grid.height, columns.count());
  std::ranges::transform(columns.row(patch.x), rows.row(patch.y), out.begin(), std::plus());
}

/// For the patches that run; empty if the tower has no table.
Tensor position_rows(Device& device, const VisionTransformer& tower, const PassIndex& index) {
  const TaskLog::Operation operation("positions");
  if (tower.positions) return select_rows(device, tower.positions, index.positions);
  const bool is_stretched = tower.stretched_positions.count() > 0;
  if (!is_stretched && tower.column_positions.count() == 0) return {};
  const auto fill = [&](int row, std::span<float> out) {
    if (is_stretched) return stretch(tower.stretched_positions, index.grid_places[row], out);
    add_up_axes(tower.column_positions, tower.row_positions, index.grid_places[row], out);
  };
  return device.upload_computed(static_cast<int>(index.patches.size()), tower.width(), fill);
}

}  // namespace

PatchList PatchList::whole_tile(int count) {
  PatchList list{.keys = count};
  for (int i = 0; i < count; ++i) list.patches.push_back({i, i});
  return list;
}

Tensor VisionTransformer::forward(Device& device, std::span<const Tile* const> tiles,
                                  std::vector<PatchList> lists, const std::stop_token& stop,
                                  const Tap& tap) const {
  int window = 0;
  for (const TransformerLayer& layer : layers) window = std::max(window, layer.attention.window);
  PassIndex index;
  for (std::size_t i = 0; i < tiles.size(); ++i) {
    const Size grid{tiles[i]->size.width / patching.side, tiles[i]->size.height / patching.side};
    if (i == lists.size()) lists.push_back(PatchList::whole_tile(grid.width * grid.height));
    index.add_tile(lists[i], grid, class_token.rows, window);
  }
  const auto as_listed = [&](const Tensor& x) {
    return class_token || window > 0 ? select_rows(device, x, index.listed) : x;
  };
  const RopeTables tables = rope.frequencies.empty() ? RopeTables{} : rope.tables_for(device, index.places);
  const auto attend = [&](const Attention& attention, const Tensor& x) {
    auto [q, k, v, gate] = attention.project(device, x);
    if (tables.cos) {
      q = device.rope(q, attention.heads.size, tables);
      k = device.rope(k, attention.heads.size, tables);
    }
    return attention.add_output(
        device, x,
        device.attention(q, k, v, attention.heads, attention.window > 0 ? index.windows : index.tiles));
  };

  Tensor x = select_rows(device, device.patchify(tiles, patching), index.patches);
  x = device.linear(x, patch_embedding, {position_rows(device, *this, index)});
  if (class_token) x = device.gather_rows(std::array{x, class_token}, index.with_class);
  x = normalised(device, x, first_norm);
  for (int i = 0; i < std::ssize(layers); ++i) {
    device.yield_point();
    throw_if_stopped(stop);
    x = layers[i].feed_forward.forward(device, attend(layers[i].attention, x));
    if (tap) tap(i, [&] { return as_listed(x); });
  }
  return as_listed(normalised(device, x, final_norm));
}

double VisionTransformer::multiply_adds(const PatchList& list) const {
  double per_row = patch_embedding.elements();
  for (const auto& [attention, feed_forward] : layers) {
    const int keys =
        attention.window > 0 ? std::min(attention.window * attention.window, list.keys) : list.keys;
    per_row += attention.qkv.elements() + attention.keys.elements() + attention.values.elements() +
               attention.output.elements() + feed_forward.mlp.elements() +
               2.0 * (class_token.rows + keys) * width();
  }
  return per_row * static_cast<double>(class_token.rows + list.patches.size());
}

}  // namespace fovea
