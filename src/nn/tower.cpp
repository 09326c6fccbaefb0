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
  int class_tokens;
  int window;
  int square;

  std::vector<Size> grids;           ///< of the tiles, each once
  std::vector<RowRef> patches;       ///< of all the tiles' patches, those that run
  std::vector<RowRef> positions;     ///< their positions; the source is one of `grids`
  std::vector<RowRef> with_class;    ///< those rows (source 0) and each tile's class token (source 1)
  std::vector<RopePosition> places;  ///< for each row of with_class
  std::vector<RowRef> by_square;     ///< the order in which they come out
  std::vector<AttentionSpan> tiles;
  std::vector<AttentionSpan> windows;
  int stored_patches = 0;

  void add_tile(const PatchList& list, Size grid) {
    const int source = static_cast<int>(std::ranges::find(grids, grid) - grids.begin());
    if (source == std::ssize(grids)) grids.push_back(grid);
    std::map<std::pair<int, int>, std::vector<PatchList::ListedPatch>> by_window;
    for (const PatchList::ListedPatch& patch : list.patches) {
      const int y = patch.index / grid.width;
      const int x = patch.index % grid.width;
      by_window[window > 0 ? std::pair(y / window, x / window) : std::pair(0, 0)].push_back(patch);
    }
    with_class.insert(with_class.end(), class_tokens, {1, 0});
    places.resize(with_class.size());
    std::vector<int> rows(static_cast<std::size_t>(grid.width) * grid.height, -1);
    for (const auto& [corner, members] : by_window) {
      for (const auto [index, position] : members) {
        const int y = index / grid.width;
        const int x = index % grid.width;
        rows[index] = static_cast<int>(with_class.size());
        with_class.push_back({0, static_cast<int>(patches.size())});
        places.push_back({{.y = static_cast<float>(y), .x = static_cast<float>(x)}});
        patches.push_back({0, stored_patches + index});
        positions.push_back({source, position});
      }
      windows.push_back({static_cast<int>(members.size()), static_cast<int>(members.size())});
    }
    add_squares(rows, grid);
    tiles.push_back({class_tokens + static_cast<int>(list.patches.size()), class_tokens + list.keys});
    stored_patches += grid.width * grid.height;
  }

  /// `rows` has each patch's row, or -1 if it does not run.
  void add_squares(std::span<const int> rows, Size grid) {
    for (int top = 0; top + square <= grid.height; top += square) {
      for (int left = 0; left + square <= grid.width; left += square) {
        for (int i = 0; i < square * square; ++i) {
          const int row = rows[(top + i / square) * grid.width + left + i % square];
          if (row >= 0) by_square.push_back({0, row});
        }
      }
    }
  }
};

/// Samples a square table bilinearly, as if it were stretched over the patch's tile.
void stretch(const Rows& table, bool aligns_corners, const PatchPlace& patch, std::span<float> out) {
  const int side = static_cast<int>(std::lround(std::sqrt(table.count())));
  struct BilinearSample {
    int low;
    int high;
    float share;  ///< of `high`

    float between(float first, float second) const { return first + (second - first) * share; }
  };
  const auto sample = [&](int index, int count) {
    const double at = aligns_corners ? static_cast<double>(index) * (side - 1) / std::max(count - 1, 1)
                                     : std::max((index + 0.5) * side / count - 0.5, 0.0);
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

/// A row for each patch of a grid, in raster order.
Tensor grid_positions(Device& device, const VisionTransformer& tower, Size grid) {
  if (tower.positions) return tower.positions;
  const auto fill = [&](int row, std::span<float> out) {
    const PatchPlace patch{grid, row / grid.width, row % grid.width};
    if (tower.stretched_positions.count() > 0)
      return stretch(tower.stretched_positions, tower.aligns_corners, patch, out);
    add_up_axes(tower.column_positions, tower.row_positions, patch, out);
  };
  const int rows = grid.width * grid.height;
  const auto make = [&] {
    return TableCache::Tables{device.materialize(device.upload_computed(rows, tower.width(), fill))};
  };
  return tower.table_cache.get({grid.width, grid.height}, sizeof(float) * rows * tower.width(), make)
      .positions;
}

/// A table for each of the pass's grids, or none if the tower has no learned positions.
std::vector<Tensor> position_tables(Device& device, const VisionTransformer& tower, const PassIndex& index) {
  const TaskLog::Operation operation("positions");
  std::vector<Tensor> tables;
  if (!tower.positions && tower.stretched_positions.count() + tower.column_positions.count() == 0) return {};
  for (const Size grid : index.grids) tables.push_back(grid_positions(device, tower, grid));
  return tables;
}

RopeTables rope_tables(Device& device, const VisionTransformer& tower, const PassIndex& index) {
  constexpr int kRopeKey = -1;
  std::vector<int> key{kRopeKey};
  for (const RopePosition& place : index.places)
    key.insert(key.end(), {static_cast<int>(place.position.y), static_cast<int>(place.position.x)});
  const std::size_t bytes = 2 * sizeof(float) * index.places.size() * tower.rope.frequencies.size();
  const auto make = [&] {
    RopeTables rope = tower.rope.rotation_for(device, index.places);
    if (rope.cos) rope = {device.materialize(rope.cos), device.materialize(rope.sin), rope.tables};
    return TableCache::Tables{.rope = std::move(rope)};
  };
  return tower.table_cache.get(std::move(key), bytes, make).rope;
}

/// Adds the embeddings of each frame's patches to `x`, which may be absent.
Tensor add_frames(Device& device, const VisionTransformer& tower, std::span<const Tile* const> tiles,
                  const PassIndex& index, Tensor x) {
  const int frames = tiles.front()->frames;
  for (int frame = 0; frame < frames; ++frame) {
    std::vector<Tile> stills(tiles.size());
    std::vector<const Tile*> pointers;
    for (std::size_t i = 0; i < tiles.size(); ++i) {
      const std::ptrdiff_t bytes = std::ssize(tiles[i]->bytes) / frames;
      const auto first = tiles[i]->bytes.begin() + frame * bytes;
      stills[i] = {tiles[i]->size, std::vector(first, first + bytes)};
      pointers.push_back(&stills[i]);
    }
    const Tensor patches = select_rows(device, device.patchify(pointers, tower.patching), index.patches);
    x = device.linear(patches, tower.frame_embeddings.at(frame), {x});
  }
  return x;
}

/// The first layer's input.
Tensor embed_patches(Device& device, const VisionTransformer& tower, std::span<const Tile* const> tiles,
                     const PassIndex& index) {
  const std::vector<Tensor> tables = position_tables(device, tower, index);
  const auto positions = [&] {
    return tables.empty() ? Tensor{} : device.gather_rows(tables, index.positions);
  };
  Tensor x;
  if (tiles.front()->frames > 1) {
    x = add_frames(device, tower, tiles, index, positions());
  } else {
    x = select_rows(device, device.patchify(tiles, tower.patching), index.patches);
    x = device.linear(x, tower.patch_embedding, {positions()});
  }
  if (tower.class_token) x = device.gather_rows(std::array{x, tower.class_token}, index.with_class);
  return normalised(device, x, tower.first_norm);
}

}  // namespace

PatchList PatchList::whole_tile(int count) {
  PatchList list{.keys = count};
  for (int i = 0; i < count; ++i) list.patches.push_back({i, i});
  return list;
}

Tensor VisionTransformer::forward(Device& device, std::span<const Tile* const> tiles, int square,
                                  const std::stop_token& stop, std::vector<PatchList> lists,
                                  const Tap& tap) const {
  int window = 0;
  for (const TransformerLayer& layer : layers) window = std::max(window, layer.attention.window);
  PassIndex index{class_token.rows, window, square};
  for (std::size_t i = 0; i < tiles.size(); ++i) {
    const Size grid{tiles[i]->size.width / patching.side, tiles[i]->size.height / patching.side};
    if (i == lists.size()) lists.push_back(PatchList::whole_tile(grid.width * grid.height));
    index.add_tile(lists[i], grid);
  }
  const RopeTables tables = rope.frequencies.empty() ? RopeTables{} : rope_tables(device, *this, index);
  Tensor x = embed_patches(device, *this, tiles, index);
  const auto attend = [&](const Attention& attention, const Tensor& input) {
    const auto [q, k, v, gate] = attention.project(device, input, {}, tables);
    return attention.add_output(
        device, input,
        device.attention(q, k, v, attention.heads, attention.window > 0 ? index.windows : index.tiles));
  };

  for (int i = 0; i < std::ssize(layers); ++i) {
    device.yield_point();
    throw_if_stopped(stop);
    x = layers[i].feed_forward.forward(device, attend(layers[i].attention, x));
    if (tap) tap(i, [&] { return select_rows(device, x, index.by_square); });
  }
  return select_rows(device, normalised(device, x, final_norm), index.by_square);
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
