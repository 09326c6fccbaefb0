#include "device/cpu/packed_matrix.h"

#include <array>
#include <vector>

#include "base/error.h"
#include "device/cpu/block_matrix.h"
#include "device/cpu/input_scales.h"

namespace fovea::cpu {
namespace {

// File pages are released after this many weights, so that a large matrix is never in memory twice.
constexpr int kWeightsPerRound = 8 << 20;

void pack_row(const Kernels& kernels, const float* row, const PackedMatrix& matrix, int output) {
  const int group = output / kGroup;
  const int column = output % kGroup;
  std::array<std::int16_t, kBlock> integers;
  for (int block = 0; block < matrix.blocks(); ++block, row += kBlock) {
    const int depth = matrix.block_depth(block);
    matrix.panel_scales(group, block)[column] = kernels.quantize(row, depth, kOperandLimits, integers.data());
    std::int16_t* panel = matrix.panels(group, block) + column / kPanelColumns * panel_index(depth, 0);
    write_panel_column(integers.data(), depth, panel, column % kPanelColumns);
  }
}

std::size_t pack_int16(const Context& context, Arena& arena, std::span<const TensorView> parts, int outputs,
                       PackedMatrix& matrix) {
  matrix.form.scales = find_input_scales(*context.pool, parts);
  const std::size_t padded_outputs = round_up(outputs, kGroup);
  matrix.scales = arena.take(sizeof(float) * padded_outputs * matrix.blocks());
  matrix.values = arena.take(sizeof(std::int16_t) * padded_outputs * matrix.depth);
  for_stored_rows(context, parts, [&](const TensorView& rows, int index, int output) {
    std::vector<float>& row = thread_scratch<std::vector<float>>();
    row.resize(matrix.depth);
    std::fill(row.begin() + rows.columns, row.end(), 0.0F);
    rows.read_row(index, row.data());
    std::transform(matrix.form.scales.begin(), matrix.form.scales.end(), row.begin(), row.begin(),
                   [](float scale, float weight) { return weight / scale; });
    pack_row(context.kernels, row.data(), matrix, output);
  });
  return sizeof(std::int16_t) * outputs * parts.front().columns;
}

}  // namespace

void for_stored_rows(const Context& context, std::span<const TensorView> parts,
                     const std::function<void(const TensorView&, int, int)>& body) {
  const int round = round_up(divide_up(kWeightsPerRound, parts.front().columns), kGroup);
  for (int first = 0; const TensorView& part : parts) {
    for (int row = 0; row < part.rows; row += round) {
      const TensorView rows = part.slice_rows(row, std::min(round, part.rows - row));
      // One run of rows for each thread: threads that first touch the same huge page wait for each other.
      const int step = round_up(divide_up(rows.rows, context.pool->threads()), kPanelColumns);
      context.pool->run(divide_up(rows.rows, step), [&](int task) {
        for (int i = task * step; i < std::min(rows.rows, (task + 1) * step); ++i)
          body(rows, i, first + row + i);
      });
      rows.release_pages();
    }
    first += part.rows;
  }
}

Matrix pack_matrix(const Context& context, Arena& arena, std::span<const TensorView> parts) {
  const int inputs = parts.front().columns;
  int outputs = 0;
  for (const TensorView& part : parts) {
    if (part.columns != inputs) fail("pack: expected parts of {} columns, got {}", inputs, part.columns);
    outputs += part.rows;
  }

  auto matrix = std::make_shared<PackedMatrix>();
  matrix->depth = round_up(inputs, kDepthStep);
  const std::size_t bytes = can_stay_quantized(parts) ? pack_blocks(context, arena, parts, *matrix)
                                                      : pack_int16(context, arena, parts, outputs, *matrix);
  return {std::move(matrix), outputs, inputs, static_cast<double>(bytes)};
}

}  // namespace fovea::cpu
