#include "device/cpu/row_ops.h"

#include <utility>

#include <vector>

namespace fovea::cpu {
namespace {

template <typename Pixel>
void read_patch(const Pixel* corner, int tile_width, const Patching& patching, float* out) {
  for (int channel = 0; channel < 3; ++channel) {
    const float mean = patching.mean[channel];
    const float deviation = patching.deviation[channel];
    for (int y = 0; y < patching.side; ++y) {
      const Pixel* in = corner + std::ptrdiff_t{3} * y * tile_width + channel;
      for (int x = 0; x < patching.side; ++x, in += 3)
        *out++ = (static_cast<float>(*in) / 255 - mean) / deviation;
    }
  }
}

bool are_consecutive(std::span<const RowRef> rows) {
  const auto has_gap = [](RowRef a, RowRef b) { return b.source != a.source || b.row != a.row + 1; };
  return std::ranges::adjacent_find(rows, has_gap) == rows.end();
}

}  // namespace

Tensor patchify(const CpuContext& context, std::span<const Tile* const> tiles, const Patching& patching) {
  const TaskLog::Operation operation("patchify");
  struct Corner {
    const Tile* tile;
    std::ptrdiff_t offset;
  };
  std::vector<Corner> corners;
  const int side = patching.side;
  for (const Tile* tile : tiles) {
    for (int y = 0; y + side <= tile->size.height; y += side) {
      for (int x = 0; x + side <= tile->size.width; x += side) {
        corners.push_back({tile, 3 * (std::ptrdiff_t{y} * tile->size.width + x)});
      }
    }
  }
  Tensor out = context.allocate(static_cast<int>(corners.size()), 3 * side * side);
  context.for_rows(out.rows, out.columns, [&](int row) {
    const auto [tile, offset] = corners[row];
    if (tile->bytes.empty()) {
      read_patch(tile->floats.data() + offset, tile->size.width, patching, floats(out).row(row));
    } else {
      read_patch(tile->bytes.data() + offset, tile->size.width, patching, floats(out).row(row));
    }
  });
  return out;
}

Tensor gather_rows(const CpuContext& context, std::span<const Tensor> sources, std::span<const RowRef> rows) {
  const TaskLog::Operation operation("gather");
  const Tensor& first = sources[rows.front().source];
  const int count = static_cast<int>(rows.size());
  if (are_consecutive(rows))
    return view(first, rows.front().row, 0, floats(first).stride, count, first.columns);
  Tensor out = context.allocate(count, first.columns);
  context.for_rows(out.rows, out.columns, [&](int row) {
    std::copy_n(floats(sources[rows[row].source]).row(rows[row].row), out.columns, floats(out).row(row));
  });
  return out;
}

Tensor average_rows(const CpuContext& context, const Tensor& x, int count) {
  const TaskLog::Operation operation("average");
  Tensor out = context.allocate(x.rows / count, x.columns);
  context.for_rows(out.rows, x.columns * count, [&](int row) {
    float* mean = floats(out).row(row);
    std::fill_n(mean, x.columns, 0.0F);
    for (int i = 0; i < count; ++i) {
      context.kernels.blend(mean, 1, floats(x).row(row * count + i), 1 / static_cast<float>(count),
                            x.columns);
    }
  });
  return out;
}

Tensor add(const CpuContext& context, const Tensor& x, const Tensor& y, float scale) {
  const TaskLog::Operation operation("add");
  Tensor out = context.allocate(x.rows, x.columns);
  context.for_rows(x.rows, x.columns, [&](int row) {
    float* sum = floats(out).row(row);
    std::copy_n(floats(x).row(row), x.columns, sum);
    context.kernels.blend(sum, scale, floats(y).row(row), scale, x.columns);
  });
  return out;
}

Tensor gate(const CpuContext& context, const Tensor& x, const Tensor& gates, Activation activation) {
  const TaskLog::Operation operation("gate");
  Tensor out = context.allocate(x.rows, x.columns);
  context.for_rows(x.rows, 2 * x.columns, [&](int row) {
    const float* values = floats(gates).row(row);
    float* gated = floats(out).row(row);
    if (gates.columns == 1) std::fill_n(gated, x.columns, *std::exchange(values, gated));
    context.kernels.epilogue({.sums = values,
                              .activation = activation,
                              .factors = floats(x).row(row),
                              .out = gated,
                              .count = x.columns});
  });
  return out;
}

Tensor soft_cap(const CpuContext& context, const Tensor& x, float cap) {
  const TaskLog::Operation operation("soft cap");
  // A row of logits is long enough to share out.
  constexpr int kPart = 8192;
  const int parts = divide_up(x.columns, kPart);
  Tensor out = context.allocate(x.rows, x.columns);
  context.for_rows(x.rows * parts, std::min(kPart, x.columns), [&](int task) {
    const int first = task % parts * kPart;
    context.kernels.soft_cap(floats(x).row(task / parts) + first, std::min(kPart, x.columns - first), cap,
                             floats(out).row(task / parts) + first);
  });
  return out;
}

void norm_row(const Kernels& kernels, const Norm& norm, const float* in, int columns, float* out) {
  const int width = norm.group > 0 ? norm.group : columns;
  for (int column = 0; column < columns; column += width) {
    kernels.norm({.in = in + column,
                  .weight = optional_at(norm.weight, 0, 0),
                  .bias = optional_at(norm.bias, 0, 0),
                  .out = out + column,
                  .count = width,
                  .epsilon = norm.epsilon,
                  .subtract_mean = norm.kind == Norm::Kind::layer});
  }
}

Tensor norm(const CpuContext& context, const Tensor& x, const Norm& norm) {
  const TaskLog::Operation operation("norm");
  Tensor out = context.allocate(x.rows, x.columns);
  context.for_rows(x.rows, x.columns, [&](int row) {
    norm_row(context.kernels, norm, floats(x).row(row), x.columns, floats(out).row(row));
  });
  return out;
}

Tensor rope(const CpuContext& context, const Tensor& x, int head_size, const RopeTables& rotation) {
  const TaskLog::Operation operation("rope");
  const int heads = std::max(x.columns / head_size, rotation.tables);
  const int copies = heads / (x.columns / head_size);
  const int pairs = rotation.pairs();
  Tensor out = context.allocate(x.rows, heads * head_size);
  context.for_rows(x.rows, 2 * out.columns, [&](int row) {
    for (int head = 0; head < heads; ++head) {
      const float* cos = floats(rotation.cos).row(row) + head % rotation.tables * pairs;
      const float* sin = floats(rotation.sin).row(row) + head % rotation.tables * pairs;
      const float* __restrict in = floats(x).row(row) + head / copies * head_size;
      float* __restrict rotated = floats(out).row(row) + head * head_size;
      for (int i = 0; i < pairs; ++i) rotated[i] = in[i] * cos[i] - in[i + pairs] * sin[i];
      for (int i = 0; i < pairs; ++i) rotated[i + pairs] = in[i + pairs] * cos[i] + in[i] * sin[i];
      for (int i = 2 * pairs; i < head_size; ++i) rotated[i] = in[i];
    }
  });
  return out;
}

}  // namespace fovea::cpu
