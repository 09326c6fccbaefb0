#include "device/cpu/matmul_tiles.h"

namespace fovea::cpu {
namespace {

constexpr int kCachedRowBytes = 150 << 10;

void multiply_segment(const Kernels& kernels, const QuantizedInput& x, const PackedMatrix& matrix,
                      const OutputTile& part, int first_block, int end_block, float* sums, bool accumulate) {
  const BlockSegment& segment =
      *std::prev(std::ranges::upper_bound(matrix.segments, part.column, {}, &BlockSegment::first_output));
  kernels.quant_matmul({.type = segment.type,
                        .a = x.bytes(part.row, first_block, segment.type),
                        .a_stride = x.rows(),
                        .b = segment.panels.get() +
                             (part.column - segment.first_output) / kPanelColumns * segment.panel_bytes +
                             layout_of(segment.type).panel_bytes(first_block * kQuantBlock),
                        .panel_stride = static_cast<std::ptrdiff_t>(segment.panel_bytes),
                        .c = sums,
                        .c_stride = kSumStride,
                        .rows = part.rows,
                        .panels = divide_up(part.columns, kPanelColumns),
                        .depth = std::min(matrix.depth, end_block * kQuantBlock) - first_block * kQuantBlock,
                        .accumulate = accumulate || first_block > 0,
                        .ahead = end_block == matrix.blocks() ? &part.ahead : nullptr});
}

void multiply_block(const Kernels& kernels, const QuantizedInput& x, const PackedMatrix& matrix,
                    const OutputTile& part, int block, float* sums, bool accumulate) {
  const int depth = matrix.block_depth(block);
  kernels.matmul({.a = x.values(part.row, block),
                  .a_scales = x.scales(part.row, block),
                  .b = matrix.panel(part.column, block),
                  .panel_stride = panel_index(depth, 0),
                  .b_scales = matrix.panel_scales(part.column, block),
                  .c = sums,
                  .c_stride = kSumStride,
                  .rows = part.rows,
                  .panels = divide_up(part.columns, kPanelColumns),
                  .depth = depth,
                  .accumulate = accumulate || block > 0,
                  .format = matrix.form.format,
                  .b_starts = matrix.panel_starts(part.column, block),
                  .a_starts = x.starts(part.row, block),
                  .ahead = block + 1 == matrix.blocks() ? &part.ahead : nullptr});
}

void multiply(const Kernels& kernels, const QuantizedInput& x, const Matrix& weight, const OutputTile& tile,
              float* sums, bool accumulate) {
  const PackedMatrix& matrix = packed(weight);
  // As much of the depth at a time as keeps the rows in the second-level cache. Few rows take it whole, and
  // so read the weights as they are stored.
  const int step = std::max(1, kCachedRowBytes / (tile.rows * x.block_bytes()));
  const int end_column = tile.column + tile.columns;
  for (int first = 0; first < matrix.blocks(); first += step) {
    const int end = std::min(first + step, matrix.blocks());
    for (OutputTile part = tile; part.column < end_column; part.column += part.columns) {
      part.columns = std::min(kOutputGroup - part.column % kOutputGroup, end_column - part.column);
      float* to = sums + part.column - tile.column;
      if (!matrix.segments.empty()) {
        multiply_segment(kernels, x, matrix, part, first, end, to, accumulate);
      } else {
        for (int block = first; block < end; ++block)
          multiply_block(kernels, x, matrix, part, block, to, accumulate);
      }
      for (PrefetchRegion& region : part.ahead)
        region.first += part.columns / kPanelColumns * region.panel_bytes;
    }
  }
}

/// For the kinds of delta that need no second matmul.
void change_rows(const DeltaInput& in, const OutputTile& tile, float* sums) {
  const MatrixDelta& delta = *in.delta;
  for (int row = tile.row; row < tile.row + tile.rows; ++row, sums += kSumStride) {
    const float scale = in.scales.at(delta.adapter, row);
    if (scale == 0) continue;
    const float* values =
        (in.product ? floats(in.product).row(row) : floats(delta.values).row(0)) + tile.column;
    if (delta.kind == DeltaKind::gain) {
      for (int i = 0; i < tile.columns; ++i) sums[i] *= 1 + scale * values[i];
    } else {
      const float factor = in.product ? 1 : scale;
      for (int i = 0; i < tile.columns; ++i) sums[i] += factor * values[i];
    }
  }
}

}  // namespace

void multiply(const Kernels& kernels, const LayerInputs& in, const Linear& layer, const OutputTile& tile,
              float* sums) {
  multiply(kernels, in.x, layer.weight, tile, sums, false);
  for (const DeltaInput& input : in.deltas) {
    if (input.narrowed) {
      multiply(kernels, *input.narrowed, input.delta->up, tile, sums, true);
    } else {
      change_rows(input, tile, sums);
    }
  }
}

}  // namespace fovea::cpu
