#include "device/cpu/linear.h"

#include "device/cpu/matmul_tiles.h"

namespace fovea::cpu {
namespace {

constexpr int kGroupsPerBlock = kQuantBlock / kOutputGroup;

// Longer inputs go through in slices, which bounds the temporary memory.
int most_slice_rows(int threads) {
  return std::max(16, threads) * kTaskRows;
}

PrefetchRegion region_of(const Tensor& x, int row, int column) {
  if (!x) return {};
  return {reinterpret_cast<const std::byte*>(floats(x).row(row) + column),
          floats(x).stride * std::ptrdiff_t{sizeof(float)}, kPanelColumns * sizeof(float)};
}

/// How a matmul's output is shared out. It decides only who computes a value, never how.
class TilePartition {
 public:
  TilePartition(const CpuContext& context, int rows, const Matrix& weight)
      : pool_(*context.pool), rows_(rows), columns_(weight.outputs) {
    const PackedMatrix& matrix = packed(weight);
    const bool is_winograd = matrix.form.format == IntFormat::int16 && matrix.starts;
    tile_rows_ = is_winograd ? context.kernels.winograd.tile_rows : kTileRows;
    task_rows_ = round_up(divide_up(rows, divide_up(rows, kTaskRows / tile_rows_ * tile_rows_)), tile_rows_);
    row_tasks_ = divide_up(rows, task_rows_);
    const int threads = pool_.threads();
    if (rows <= kFewRows) {
      // Memory bandwidth is the limit, and long runs stream best. Several for each thread suit unequal cores.
      const int runs = std::clamp(static_cast<int>(weight.bytes / threads / kRunBytes), 1, kMostRuns);
      task_columns_ = divide_up(divide_up(columns_, kPanelColumns), runs * threads) * kPanelColumns;
      return;
    }
    const int groups = divide_up(columns_, kOutputGroup) * row_tasks_;
    task_columns_ = std::clamp(groups / (12 * threads), 1, kGroupsPerBlock) * kOutputGroup;
    // The last round would leave threads idle. Half a round more allows for unequal cores.
    cut_shares_ = std::min(shares(), shares() % threads + threads / 2);
  }

  /// Whether every tile is a whole block of columns, and so can be quantised on its own.
  bool has_whole_blocks() const { return task_columns_ % kQuantBlock == 0; }

  template <typename Body>
  void for_tiles(const Body& body) const {
    const int whole = shares() - cut_shares_;
    const int pieces = has_whole_blocks() ? 2 : 4;
    pool_.run(whole + cut_shares_ * pieces, [&](int task) {
      const int cut = task - whole;
      const OutputTile part = cut < 0 ? share(task) : piece(share(whole + cut / pieces), cut % pieces);
      for (int at = 0; at < part.columns && part.rows > 0; at += kQuantBlock)
        body(OutputTile{part.row, part.rows, part.column + at, std::min(kQuantBlock, part.columns - at)});
    });
  }

 private:
  static constexpr int kTileRows = 6;
  static constexpr int kFewRows = 48;
  static constexpr int kRunBytes = 512 << 10;
  static constexpr int kMostRuns = 64;

  int shares() const { return row_tasks_ * divide_up(columns_, task_columns_); }

  /// It may be wider than a block.
  OutputTile share(int index) const {
    const int row = index % row_tasks_ * task_rows_;
    const int column = index / row_tasks_ * task_columns_;
    return {row, std::min(task_rows_, rows_ - row), column, std::min(task_columns_, columns_ - column)};
  }

  /// Half of a share's rows, and half of its columns unless blocks must stay whole. It may be empty. Halving
  /// both sides leaves AVX-512 two panels, which it needs to hide the latency of its sums.
  OutputTile piece(const OutputTile& whole, int index) const {
    const int rows = round_up(divide_up(whole.rows, 2), tile_rows_);
    const int columns =
        has_whole_blocks() ? whole.columns : round_up(divide_up(whole.columns, 2), kPanelColumns);
    const int row = index % 2 * rows;
    const int column = index / 2 * columns;
    return {whole.row + row, std::min(rows, whole.rows - row), whole.column + column,
            std::min(columns, whole.columns - column)};
  }

  ThreadPool& pool_;
  int rows_;
  int columns_;
  int tile_rows_ = 0;
  int task_rows_ = 0;
  int row_tasks_ = 0;
  int task_columns_ = 0;
  int cut_shares_ = 0;  ///< the last ones, which run as several smaller tasks
};

/// Fills in.x.rows() rows of `out`, from `first_row` on.
void project(const CpuContext& context, const LayerInputs& in, const Linear& layer, const Tensor& residual,
             const Tensor& out, int first_row) {
  TilePartition(context, in.x.rows(), layer.weight).for_tiles([&](OutputTile tile) {
    auto& sums = thread_scratch<TileSums>().main;
    const int row = first_row + tile.row;
    tile.ahead = {region_of(out, row, tile.column), region_of(residual, row, tile.column)};
    multiply(context.kernels, in, layer, tile, sums[0]);
    context.kernels.epilogue({.sums = sums[0],
                              .bias = optional_at(layer.bias, 0, tile.column),
                              .residual = optional_at(residual, row, tile.column),
                              .out = floats(out).row(row) + tile.column,
                              .count = tile.columns,
                              .rows = tile.rows,
                              .out_stride = floats(out).stride,
                              .residual_stride = residual ? floats(residual).stride : 0,
                              .sum_bounds = layer.output_bounds});
  });
}

/// x * down^T, times each row's scale.
Tensor scaled_product(const CpuContext& context, MatmulInput& x, const MatrixDelta& delta,
                      LoraScales scales) {
  Tensor product = context.allocate(x.rows(), delta.down.outputs);
  project(context, {x.read_by(context, delta.down)}, {delta.down}, {}, product, 0);
  for (int row = 0; row < x.rows(); ++row) {
    // A row without the adapter gets exact zeros even if its product is not finite.
    const float scale = scales.at(delta.adapter, row);
    for (float& value : std::span(floats(product).row(row), product.columns))
      value = scale == 0 ? 0 : scale * value;
  }
  return product;
}

/// `sibling` is of a layer with the same input, with which the halves of a fused matrix share their products.
LayerInputs prepare(const CpuContext& context, MatmulInput& x, const Linear& layer, LoraScales scales,
                    std::span<const DeltaInput> sibling = {}) {
  LayerInputs inputs{x.read_by(context, layer.weight)};
  for (const MatrixDelta& delta : layer.weight.deltas) {
    if (!scales.is_on(delta.adapter)) continue;
    DeltaInput& input = inputs.deltas.emplace_back(DeltaInput{&delta, scales});
    if (!delta.down) continue;
    const auto shared = std::ranges::find_if(
        sibling, [&](const DeltaInput& other) { return other.delta->down.data == delta.down.data; });
    input.product = shared != sibling.end() ? shared->product : scaled_product(context, x, delta, scales);
    if (delta.up) input.narrowed.emplace(MatmulInput(input.product, 0, x.rows()).read_by(context, delta.up));
  }
  return inputs;
}

MatmulInput hidden_layer(const CpuContext& context, MatmulInput& x, const Mlp& layers, LoraScales scales) {
  const TaskLog::Operation operation("mlp up");
  const LayerInputs up = prepare(context, x, layers.up, scales);
  const LayerInputs gate = layers.gate.weight ? prepare(context, x, layers.gate, scales, up.deltas) : up;
  const int width = layers.up.weight.outputs;
  const TilePartition partition(context, x.rows(), layers.up.weight);
  const auto for_rows = [&](const auto& region_at, const auto& keep) {
    partition.for_tiles([&](OutputTile tile) {
      tile.ahead = {region_at(tile)};
      activate_tile(context.kernels, gate, up, layers, tile, keep);
    });
  };

  // Quantising each tile at once saves writing the floats, if one form serves every reader.
  const Linear& down = layers.down;
  const bool one_form = std::ranges::all_of(down.weight.deltas, [&](const MatrixDelta& delta) {
    return !scales.is_on(delta.adapter) || !delta.down || packed(delta.down).form == packed(down.weight).form;
  });
  if (partition.has_whole_blocks() && one_form) {
    const QuantizedInput hidden(context, x.rows(), down.weight);
    for_rows([&](const OutputTile& tile) { return hidden.region(tile.row, tile.column / kQuantBlock); },
             [&](const OutputTile& part, const float* in) {
               hidden.set(part.row, part.rows, part.column / kQuantBlock, in, kSumStride);
             });
    return MatmulInput(hidden);
  }
  const Tensor hidden = context.allocate(x.rows(), width);
  for_rows([&](const OutputTile& tile) { return region_of(hidden, tile.row, tile.column); },
           [&](const OutputTile& part, const float* in) {
             for (int r = 0; r < part.rows; ++r)
               std::copy_n(in + r * kSumStride, part.columns, floats(hidden).row(part.row + r) + part.column);
           });
  return {hidden, 0, hidden.rows};
}

/// Ends with `last`, whose input is input_of(some rows of x, their adapter scales).
template <typename InputOf>
Tensor run_in_row_slices(const CpuContext& context, const Tensor& x, const Linear& first_layer,
                         const Linear& last, const LinearOptions& options, const InputOf& input_of) {
  Tensor out = context.allocate(x.rows, last.weight.outputs);
  const int step = divide_up(x.rows, divide_up(x.rows, most_slice_rows(context.pool->threads())));
  for (int first = 0; first < x.rows; first += step) {
    const int rows = std::min(step, x.rows - first);
    const LoraScales scales = options.lora_scales.from_row(first);
    MatmulInput input =
        input_of(MatmulInput(x, first, rows, options.input_norm, first_layer.input_bounds), scales);
    project(context, prepare(context, input, last, scales), last, options.residual, out, first);
  }
  return out;
}

}  // namespace

Tensor linear(const CpuContext& context, const Tensor& x, const Linear& layer, const LinearOptions& options) {
  const TaskLog::Operation operation("linear");
  return run_in_row_slices(context, x, layer, layer, options,
                           [](MatmulInput rows, LoraScales) { return rows; });
}

Tensor mlp(const CpuContext& context, const Tensor& x, const Mlp& layers, const LinearOptions& options) {
  const TaskLog::Operation operation("mlp down");
  return run_in_row_slices(
      context, x, layers.up, layers.down, options,
      [&](MatmulInput rows, LoraScales scales) { return hidden_layer(context, rows, layers, scales); });
}

}  // namespace fovea::cpu
