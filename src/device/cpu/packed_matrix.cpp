#include "device/cpu/packed_matrix.h"

#include <array>
#include <vector>

#include "base/error.h"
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

void pack_rows(const Context& context, const TensorView& rows, const PackedMatrix& matrix, int first_output) {
  // One run of rows for each thread: threads that first touch the same huge page wait for each other.
  const int step = round_up(divide_up(rows.rows, context.pool->threads()), kPanelColumns);
  context.pool->run(divide_up(rows.rows, step), [&](int task) {
    std::vector<float> row(matrix.depth);
    for (int i = task * step; i < std::min(rows.rows, (task + 1) * step); ++i) {
      rows.read_row(i, row.data());
      std::transform(matrix.input_scales.begin(), matrix.input_scales.end(), row.begin(), row.begin(),
                     [](float scale, float weight) { return weight / scale; });
      pack_row(context.kernels, row.data(), matrix, first_output + i);
    }
  });
  rows.release_pages();
}

}  // namespace

Matrix pack_matrix(const Context& context, Arena& arena, std::span<const TensorView> parts) {
  const int inputs = parts.front().columns;
  int outputs = 0;
  for (const TensorView& part : parts) {
    if (part.columns != inputs) fail("pack: expected parts of {} columns, got {}", inputs, part.columns);
    outputs += part.rows;
  }

  auto matrix = std::make_shared<PackedMatrix>();
  matrix->input_scales = find_input_scales(*context.pool, parts);
  matrix->depth = round_up(inputs, kDepthStep);
  const std::size_t padded_outputs = round_up(outputs, kGroup);
  matrix->scales = arena.take(sizeof(float) * padded_outputs * matrix->blocks());
  matrix->values = arena.take(sizeof(std::int16_t) * padded_outputs * matrix->depth);

  const int step = round_up(divide_up(kWeightsPerRound, inputs), kGroup);
  int output = 0;
  for (const TensorView& part : parts) {
    for (int row = 0; row < part.rows; row += step) {
      pack_rows(context, part.slice_rows(row, std::min(step, part.rows - row)), *matrix, output + row);
    }
    output += part.rows;
  }
  return {std::move(matrix), outputs, inputs};
}

}  // namespace fovea::cpu
