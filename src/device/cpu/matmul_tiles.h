#pragma once

// One task's share of a matmul, for dense layers and for experts.

#include <optional>
#include <vector>

#include "device/cpu/matmul_input.h"

namespace fovea::cpu {

// A task's rows stay in the second-level cache while its weights stream past.
constexpr int kTaskRows = 96;

/// A part of a matmul's output, at most kTaskRows by kQuantBlock, that starts at a panel.
struct OutputTile {
  int row;
  int rows;
  int column;
  int columns;
  PrefetchRegions ahead{};  ///< what its results go to or are added to, from its first row and column
};

struct TileSums {
  alignas(64) float main[kTaskRows][kSumStride];
  alignas(64) float gate[kTaskRows][kSumStride];
};

/// What a delta adds to a layer's tiles, worked out for all of them together.
struct DeltaInput {
  const MatrixDelta* delta;
  LoraScales scales;
  Tensor product;                          ///< x * down^T, times each row's scale
  std::optional<QuantizedInput> narrowed;  ///< the same, as a LoRA's second matrix reads it
};

/// What one layer multiplies: its input, and one more for each delta that is on for any row.
struct LayerInputs {
  QuantizedInput x;
  std::vector<DeltaInput> deltas;
};

/// Leaves the tile in `sums`, whose rows are kSumStride apart.
void multiply(const Kernels& kernels, const LayerInputs& in, const Linear& layer, const OutputTile& tile,
              float* sums);

/// Calls keep(some rows of the tile, their values) for all of a tile of the MLP's hidden layer.
template <typename Keep>
void activate_tile(const Kernels& kernels, const LayerInputs& gate, const LayerInputs& up, const Mlp& layers,
                   const OutputTile& tile, const Keep& keep) {
  TileSums& sums = thread_scratch<TileSums>();
  const bool gated = static_cast<bool>(layers.gate.weight);
  if (gated)
    multiply(kernels, gate, layers.gate, {tile.row, tile.rows, tile.column, tile.columns}, sums.gate[0]);
  multiply(kernels, up, layers.up, tile, sums.main[0]);
  for (int i = 0; i < tile.rows; i += kRoundedRows) {
    const int rows = std::min(kRoundedRows, tile.rows - i);
    if (gated) {
      kernels.epilogue({.sums = sums.gate[i],
                        .bias = optional_at(layers.gate.bias, 0, tile.column),
                        .activation = layers.activation,
                        .out = sums.gate[i],
                        .count = tile.columns,
                        .rows = rows,
                        .sum_bounds = layers.gate.output_bounds});
    }
    kernels.epilogue({.sums = sums.main[i],
                      .bias = optional_at(layers.up.bias, 0, tile.column),
                      .activation = gated ? Activation::none : layers.activation,
                      .factors = gated ? sums.gate[i] : nullptr,
                      .out = sums.main[i],
                      .count = tile.columns,
                      .rows = rows,
                      .sum_bounds = layers.up.output_bounds,
                      .product_bounds = layers.down.input_bounds});
    keep(OutputTile{tile.row + i, rows, tile.column, tile.columns}, sums.main[i]);
  }
}

}  // namespace fovea::cpu
