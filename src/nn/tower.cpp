#include "nn/tower.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/error.h"
#include "base/task_log.h"

namespace fovea {
namespace {

/// A pass's index lists. Within a tile, the rows go window by window.
struct PassIndex {
  std::vector<RowRef> patches;       ///< of all the tiles' patches, those that run
  std::vector<RowRef> positions;     ///< their positions
  std::vector<RowRef> with_class;    ///< those rows (source 0) and each tile's class token (source 1)
  std::vector<RopePosition> places;  ///< for each row of with_class
  std::vector<RowRef> listed;        ///< the way back, to the lists' order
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
      }
      windows.push_back({static_cast<int>(members.size()), static_cast<int>(members.size())});
    }
    tiles.push_back({class_tokens + static_cast<int>(list.patches.size()), class_tokens + list.keys});
    stored_patches += grid.width * grid.height;
  }
};

/// Appends a row for each patch of `grid`, sampled bilinearly.
void stretch(const Rows& table, Size grid, Rows& out) {
  const int side = static_cast<int>(std::lround(std::sqrt(table.count())));
  struct BilinearSample {
    int low;
    int high;
    float share;  ///< of `high`
  };
  const auto sample = [&](int index, int count) {
    const double at = count > 1 ? static_cast<double>(index) * (side - 1) / (count - 1) : 0;
    const int low = static_cast<int>(at);
    return BilinearSample{low, std::min(low + 1, side - 1), static_cast<float>(at - low)};
  };
  std::vector<float> line(static_cast<std::size_t>(side) * table.width);
  for (int y = 0; y < grid.height; ++y) {
    const BilinearSample down = sample(y, grid.height);
    const float* above = table.row(down.low * side).data();
    const float* below = table.row(down.high * side).data();
    for (std::size_t i = 0; i < line.size(); ++i) line[i] = above[i] + (below[i] - above[i]) * down.share;
    for (int x = 0; x < grid.width; ++x) {
      const BilinearSample across = sample(x, grid.width);
      const float* left = &line[static_cast<std::size_t>(across.low) * table.width];
      const float* right = &line[static_cast<std::size_t>(across.high) * table.width];
      for (int i = 0; i < table.width; ++i)
        out.values.push_back(left[i] + (right[i] - left[i]) * across.share);
    }
  }
}

/// Appends a row for each patch of `grid`.
void add_up_axes(const Rows& columns, const Rows& rows, Size grid, Rows& out) {
  if (grid.width > columns.count() || grid.height > rows.count())
    fail("an image of {}x{} patches has more than the {} positions on a side that the model knows",
         grid.width, grid.height, columns.count());
  for (int y = 0; y < grid.height; ++y) {
    for (int x = 0; x < grid.width; ++x) {
      out.values.resize(out.values.size() + out.width);
      std::ranges::transform(columns.row(x), rows.row(y), out.values.end() - out.width, std::plus());
    }
  }
}

/// For the patches that run; empty if the tower has no table.
Tensor position_rows(Device& device, const VisionTransformer& tower, std::span<const Size> grids,
                     const PassIndex& index) {
  const TaskLog::Operation operation("positions");
  if (tower.positions) return select_rows(device, tower.positions, index.positions);
  const bool is_stretched = tower.stretched_positions.count() > 0;
  if (!is_stretched && tower.column_positions.count() == 0) return {};
  Rows rows{tower.width()};
  rows.values.reserve(static_cast<std::size_t>(index.stored_patches) * rows.width);
  for (const Size grid : grids) {
    if (is_stretched) {
      stretch(tower.stretched_positions, grid, rows);
    } else {
      add_up_axes(tower.column_positions, tower.row_positions, grid, rows);
    }
  }
  return select_rows(device, device.upload(view_of(rows)), index.patches);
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
  std::vector<Size> grids;
  for (std::size_t i = 0; i < tiles.size(); ++i) {
    const Size grid{tiles[i]->size.width / patching.side, tiles[i]->size.height / patching.side};
    grids.push_back(grid);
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
  x = device.linear(x, patch_embedding, {position_rows(device, *this, grids, index)});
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
