#include "device/cpu/linear.h"

#include <optional>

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

bool is_on(const Lora& adapter, std::span<const float> scales) {
  return adapter.down && std::ranges::any_of(scales, [](float scale) { return scale != 0; });
}

/// The rows of `x` as the adapter narrows them, times their `scales`; nothing if it is off for all.
std::optional<MatmulInput> narrow(const CpuContext& context, MatmulInput& x, const Lora& adapter,
                                  std::span<const float> scales) {
  if (!is_on(adapter, scales)) return std::nullopt;
  const Tensor narrowed = context.allocate(x.rows(), adapter.down.outputs);
  project(context, {x.read_by(context, adapter.down)}, {adapter.down}, {}, narrowed, 0);
  for (int row = 0; row < x.rows(); ++row) {
    for (float& value : std::span(floats(narrowed).row(row), narrowed.columns)) value *= scales[row];
  }
  return MatmulInput(narrowed, 0, x.rows());
}

LayerInputs prepare(const CpuContext& context, MatmulInput& x, std::optional<MatmulInput> narrowed,
                    const Linear& layer) {
  LayerInputs operands{x.read_by(context, layer.weight)};
  if (narrowed) operands.narrowed.emplace(narrowed->read_by(context, layer.adapter.up));
  return operands;
}

MatmulInput hidden_layer(const CpuContext& context, MatmulInput& x, const Mlp& layers,
                         std::span<const float> scales) {
  const TaskLog::Operation operation("mlp up");
  std::optional<MatmulInput> narrowed = narrow(context, x, layers.up.adapter, scales);
  const LayerInputs up = prepare(context, x, narrowed, layers.up);
  const bool shares_adapter = layers.gate.adapter.down.data == layers.up.adapter.down.data;
  if (!shares_adapter) narrowed = narrow(context, x, layers.gate.adapter, scales);
  const LayerInputs gate = layers.gate.weight ? prepare(context, x, narrowed, layers.gate) : up;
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
  const bool one_form =
      !is_on(down.adapter, scales) || packed(down.adapter.down).form == packed(down.weight).form;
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
    std::span<const float> scales = options.lora_scales;
    if (!scales.empty()) scales = scales.subspan(first, rows);
    MatmulInput input =
        input_of(MatmulInput(x, first, rows, options.input_norm, first_layer.input_bounds), scales);
    project(context, prepare(context, input, narrow(context, input, last.adapter, scales), last), last,
            options.residual, out, first);
  }
  return out;
}

}  // namespace

Tensor linear(const CpuContext& context, const Tensor& x, const Linear& layer, const LinearOptions& options) {
  const TaskLog::Operation operation("linear");
  return run_in_row_slices(context, x, layer, layer, options,
                           [](MatmulInput rows, std::span<const float>) { return rows; });
}

Tensor mlp(const CpuContext& context, const Tensor& x, const Mlp& layers, const LinearOptions& options) {
  const TaskLog::Operation operation("mlp down");
  return run_in_row_slices(context, x, layers.up, layers.down, options,
                           [&](MatmulInput rows, std::span<const float> scales) {
                             return hidden_layer(context, rows, layers, scales);
                           });
}

}  // namespace fovea::cpu
