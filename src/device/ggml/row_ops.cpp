#include "device/ggml/row_ops.h"

#include <algorithm>

#include "quant/blocks.h"

namespace fovea::ggml {
namespace {

/// ggml has no unsigned bytes, and F16 holds them exactly.
Tensor upload_pixels(Tape& tape, const Tile& tile) {
  const auto [width, height] = tile.size;
  if (tile.bytes.empty()) return tape.upload(GGML_TYPE_F32, height, 3 * width, tile.floats.data());
  std::array<std::uint16_t, 256> half_of{};
  for (int byte = 0; byte < std::ssize(half_of); ++byte) half_of[byte] = to_f16(static_cast<float>(byte));
  std::vector<std::uint16_t> halves(tile.bytes.size());
  std::ranges::transform(tile.bytes, halves.begin(), [&](std::uint8_t byte) { return half_of[byte]; });
  return tape.upload(GGML_TYPE_F16, height, 3 * width, halves.data());
}

ggml_tensor* build_patches(const Site& site) {
  ggml_context* context = site.context;
  const std::int64_t side = site.whole(0);
  ggml_tensor* x =
      site.in[0]->type == GGML_TYPE_F32 ? site.in[0] : ggml_cast(context, site.in[0], GGML_TYPE_F32);
  const std::int64_t across = x->ne[0] / 3 / side;
  const std::int64_t down = x->ne[1] / side;
  // First each patch's pixels are brought together, then each of its channels.
  x = ggml_view_4d(context, x, 3 * side, side, across, down, x->nb[1], 3 * side * x->nb[0], side * x->nb[1],
                   0);
  x = ggml_cont_3d(context, x, 3, side * side, across * down);
  x = ggml_add(context, ggml_mul(context, x, site.in[1]), site.in[2]);
  return ggml_cont_2d(context, ggml_transpose(context, x), 3 * side * side, across * down);
}

ggml_tensor* build_norm(const Site& site) {
  ggml_context* context = site.context;
  ggml_tensor* whole = dense(site, site.in[0]);
  const std::int64_t width = site.whole(0);
  // Vulkan may allow only 65,535 rows in one dimension.
  ggml_tensor* x = width == whole->ne[0]
                       ? whole
                       : ggml_reshape_3d(context, whole, width, whole->ne[0] / width, whole->ne[1]);
  x = site.whole(2) != 0 ? ggml_norm(context, x, site.real(1)) : ggml_rms_norm(context, x, site.real(1));
  if (site.in[1] != nullptr) x = ggml_mul(context, x, site.in[1]);
  if (site.in[2] != nullptr) x = ggml_add(context, x, site.in[2]);
  return width == whole->ne[0] ? x : ggml_reshape(context, x, whole);
}

/// ggml's own rope works out its angles from whole positions, which not every family has.
ggml_tensor* build_rope(const Site& site) {
  ggml_context* context = site.context;
  const std::int64_t size = site.whole(0);
  const std::int64_t tables = site.whole(1);
  const std::int64_t pairs = site.in[1]->ne[0] / tables;
  const std::int64_t rows = site.in[0]->ne[1];
  const std::int64_t given = site.in[0]->ne[0] / size;
  const std::int64_t heads = std::max(given, tables);
  constexpr std::size_t kFloat = sizeof(float);

  ggml_tensor* x = site.in[0];
  std::size_t row_bytes = x->nb[1];
  if (heads > given) {
    x = ggml_reshape_4d(context, dense(site, x), size, 1, given, rows);
    x = ggml_repeat_4d(context, x, size, heads / given, given, rows);
    row_bytes = x->nb[3];
  }
  const auto channels = [&](std::int64_t first, std::int64_t count) {
    return ggml_view_3d(context, x, count, heads, rows, size * kFloat, row_bytes, first * kFloat);
  };
  ggml_tensor* cos = ggml_reshape_3d(context, site.in[1], pairs, tables, rows);
  ggml_tensor* sin = ggml_reshape_3d(context, site.in[2], pairs, tables, rows);
  ggml_tensor* a = channels(0, pairs);
  ggml_tensor* b = channels(pairs, pairs);
  ggml_tensor* turned =
      ggml_concat(context, ggml_sub(context, ggml_mul(context, a, cos), ggml_mul(context, b, sin)),
                  ggml_add(context, ggml_mul(context, b, cos), ggml_mul(context, a, sin)), 0);
  if (size > 2 * pairs)
    turned = ggml_concat(context, turned, ggml_cont(context, channels(2 * pairs, size - 2 * pairs)), 0);
  return ggml_reshape_2d(context, turned, heads * size, rows);
}

}  // namespace

Tensor join(Tape& tape, std::span<const Tensor> parts, Axis axis) {
  if (parts.size() == 1) return parts.front();
  const Tensor first = join(tape, parts.first(parts.size() / 2), axis);
  const Tensor second = join(tape, parts.subspan(parts.size() / 2), axis);
  const Tape::Shape shape = axis == Axis::rows ? Tape::Shape{first.rows + second.rows, first.columns}
                                               : Tape::Shape{first.rows, first.columns + second.columns};
  return tape.record(shape, {first, second}, {axis == Axis::rows ? 1.0 : 0.0}, [](const Site& site) {
    return ggml_concat(site.context, dense(site, site.in[0]), dense(site, site.in[1]),
                       static_cast<int>(site.whole(0)));
  });
}

Tensor patchify(Tape& tape, std::span<const Tile* const> tiles, const Patching& patching) {
  std::array<float, 3> scales{};
  std::array<float, 3> shifts{};
  for (int channel = 0; channel < 3; ++channel) {
    scales[channel] = 1 / (255 * patching.deviation[channel]);
    shifts[channel] = -patching.mean[channel] / patching.deviation[channel];
  }
  const Tensor scale = tape.upload(GGML_TYPE_F32, 1, 3, scales.data());
  const Tensor shift = tape.upload(GGML_TYPE_F32, 1, 3, shifts.data());
  const int side = patching.side;
  std::vector<Tensor> parts;
  for (const Tile* tile : tiles) {
    const Tape::Shape shape{(tile->size.width / side) * (tile->size.height / side), 3 * side * side};
    parts.push_back(
        tape.record(shape, {upload_pixels(tape, *tile), scale, shift}, {1.0 * side}, build_patches));
  }
  return join(tape, parts, Axis::rows);
}

Tensor gather_rows(Tape& tape, std::span<const Tensor> sources, std::span<const RowRef> rows) {
  std::vector<Tensor> used;
  std::vector<int> first_row(sources.size(), -1);
  std::vector<int> indices;
  int total = 0;
  bool is_in_order = true;
  for (const auto [source, row] : rows) {
    if (first_row[source] < 0) {
      first_row[source] = total;
      total += used.emplace_back(sources[source]).rows;
    }
    is_in_order = is_in_order && first_row[source] + row == std::ssize(indices);
    indices.push_back(first_row[source] + row);
  }
  Tensor all = join(tape, used, Axis::rows);
  if (is_in_order && std::ssize(rows) == total) return all;
  return tape.record(
      {static_cast<int>(rows.size()), all.columns}, {all, tape.indices(std::move(indices))}, {},
      [](const Site& site) { return ggml_get_rows(site.context, dense(site, site.in[0]), site.in[1]); });
}

Tensor reshape(Tape& tape, const Tensor& x, Tape::Shape shape) {
  return tape.record(shape, {x}, {1.0 * shape.columns, 1.0 * shape.rows}, [](const Site& site) {
    return ggml_reshape_2d(site.context, dense(site, site.in[0]), site.whole(0), site.whole(1));
  });
}

Tensor columns(Tape& tape, const Tensor& x, int first, int count) {
  if (count == x.columns) return x;
  return tape.record({x.rows, count}, {x}, {1.0 * first, 1.0 * count}, [](const Site& site) {
    // Most of Vulkan's operations take only addresses that are aligned, to 256 bytes at worst.
    constexpr std::size_t kAlignment = 256;
    ggml_tensor* whole = site.in[0];
    const std::size_t offset = site.whole(0) * sizeof(float);
    ggml_tensor* part = ggml_view_2d(site.context, whole, site.whole(1), whole->ne[1], whole->nb[1], offset);
    return offset % kAlignment == 0 ? part : ggml_cont(site.context, part);
  });
}

Tensor average_rows(Tape& tape, const Tensor& x, int count) {
  return tape.record({x.rows / count, x.columns}, {x}, {1.0 * count}, [](const Site& site) {
    ggml_context* context = site.context;
    const std::int64_t width = site.in[0]->ne[0];
    const std::int64_t runs = site.in[0]->ne[1] / site.whole(0);
    ggml_tensor* by_run = ggml_reshape_3d(context, dense(site, site.in[0]), width, site.whole(0), runs);
    ggml_tensor* sums = ggml_sum_rows(context, ggml_cont(context, ggml_transpose(context, by_run)));
    return ggml_scale(context, ggml_reshape_2d(context, sums, width, runs), 1 / site.real(0));
  });
}

Tensor add(Tape& tape, const Tensor& x, const Tensor& y) {
  if (!y) return x;
  return tape.record({x.rows, x.columns}, {x, y}, {}, [](const Site& site) {
    return ggml_add(site.context, dense(site, site.in[0]), dense(site, site.in[1]));
  });
}

Tensor norm(Tape& tape, const Tensor& x, const Norm& norm) {
  const double width = norm.group > 0 ? norm.group : x.columns;
  return tape.record({x.rows, x.columns}, {x, norm.weight, norm.bias},
                     {width, norm.epsilon, norm.kind == Norm::Kind::layer ? 1.0 : 0.0}, build_norm);
}

Tensor rope(Tape& tape, const Tensor& x, int head_size, const RopeTables& rotation) {
  return tape.record({x.rows, std::max(x.columns, rotation.tables * head_size)},
                     {x, rotation.cos, rotation.sin}, {1.0 * head_size, 1.0 * rotation.tables}, build_rope);
}

}  // namespace fovea::ggml
