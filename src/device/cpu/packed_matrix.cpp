#include "device/cpu/packed_matrix.h"

#include <array>
#include <cstring>
#include <vector>

#include "base/error.h"
#include "device/cpu/block_matrix.h"
#include "device/cpu/input_scales.h"

namespace fovea::cpu {
namespace {

// File pages are released after this many weights, so that a large matrix is never in memory twice.
constexpr int kWeightsPerRound = 8 << 20;

template <typename Integer, int kStep>
void write_steps(const std::int16_t* values, int depth, std::byte* panel, int column) {
  Integer* out = reinterpret_cast<Integer*>(panel) + panel_index(0, column, kStep);
  for (int k = 0; k < depth; k += kStep, out += panel_index(kStep, 0, kStep)) {
    Integer step[kStep];
    for (int i = 0; i < kStep; ++i) step[i] = static_cast<Integer>(values[k + i]);
    std::memcpy(out, step, sizeof(step));
  }
}

void pack_row(const Kernels& kernels, float* row, const PackedMatrix& matrix, int output) {
  const int column = output % kPanelColumns;
  const int first = output - column;
  const IntFormat format = matrix.form.format;
  std::array<std::int16_t, kQuantBlock> integers;
  for (int block = 0; block < matrix.blocks(); ++block, row += kQuantBlock) {
    const int depth = matrix.block_depth(block);
    if (matrix.form.uses_hadamard()) kernels.hadamard(row, depth, row);
    float* scale = matrix.panel_scales(first, block) + column;
    if (format == IntFormat::int8) {
      *scale = kernels.quantize_int8_weights(row, depth, integers.data(),
                                             matrix.panel_starts(first, block) + column);
    } else {
      kernels.quantize({row, depth}, format == IntFormat::int16 ? kOperandLimits : kInt8Limits,
                       integers.data(), scale);
    }
    write_panel_column(integers.data(), depth, format, matrix.panel(first, block), column);
    // A column is a row of the transposed matmul.
    if (format == IntFormat::int16 && kernels.winograd)
      kernels.winograd.start_rows(integers.data(), 1, depth, matrix.panel_starts(first, block) + column);
  }
}

std::size_t pack_integers(const CpuContext& context, Arena& arena, std::span<const TensorView> parts,
                          int outputs, IntFormat format, PackedMatrix& matrix) {
  matrix.form = {find_input_scales(*context.pool, parts), format};
  if (matrix.form.uses_hadamard()) matrix.depth = round_up(matrix.depth, kInt8Chunk);
  const std::size_t padded_outputs = round_up(outputs, kOutputGroup);
  matrix.scales = arena.take(sizeof(float) * padded_outputs * matrix.blocks());
  const bool is_winograd = format == IntFormat::int16 && context.kernels.winograd;
  if (format == IntFormat::int8 || is_winograd) {
    matrix.starts_per_column = is_winograd ? 1 : starts_of(context.kernels.int8_sums);
    matrix.starts =
        arena.take(sizeof(std::int32_t) * padded_outputs * matrix.blocks() * matrix.starts_per_column);
  }
  matrix.values = arena.take(right_size(format) * padded_outputs * matrix.depth);
  for_stored_rows(context, parts, [&](const TensorView& rows, int index, int output) {
    std::vector<float>& row = thread_scratch<std::vector<float>>();
    row.resize(matrix.depth);
    std::fill(row.begin() + rows.columns, row.end(), 0.0F);
    rows.read_row(index, row.data());
    std::transform(matrix.form.scales.begin(), matrix.form.scales.end(), row.begin(), row.begin(),
                   [](float scale, float weight) { return weight / scale; });
    pack_row(context.kernels, row.data(), matrix, output);
  });
  return static_cast<std::size_t>(right_size(format)) * outputs * parts.front().columns;
}

}  // namespace

void write_panel_column(const std::int16_t* values, int depth, IntFormat format, std::byte* panel,
                        int column) {
  if (format == IntFormat::int16) return write_steps<std::int16_t, 2>(values, depth, panel, column);
  if (format == IntFormat::int16_int8) return write_steps<std::int8_t, 2>(values, depth, panel, column);
  write_steps<std::int8_t, 4>(values, depth, panel, column);
}

void for_stored_rows(const CpuContext& context, std::span<const TensorView> parts,
                     const std::function<void(const TensorView&, int, int)>& body) {
  const int round = round_up(divide_up(kWeightsPerRound, parts.front().columns), kOutputGroup);
  for (int first = 0; const TensorView& part : parts) {
    for (int row = 0; row < part.rows; row += round) {
      const TensorView rows = part.slice_rows(row, std::min(round, part.rows - row));
      // One run of rows for each thread: threads that first touch the same huge page wait for each other.
      const int step = round_up(divide_up(rows.rows, context.pool->threads()), kPanelColumns);
      context.pool->run(divide_up(rows.rows, step), [&](int task) {
        const TensorView share = rows.slice_rows(task * step, std::min(step, rows.rows - task * step));
        for (int i = 0; i < share.rows; ++i) body(share, i, first + row + task * step + i);
        share.release_pages();
      });
    }
    first += part.rows;
  }
}

Matrix pack_matrix(const CpuContext& context, Arena& arena, std::span<const TensorView> parts,
                   IntFormat format, bool widens_bytes) {
  const int inputs = parts.front().columns;
  int outputs = 0;
  for (const TensorView& part : parts) {
    if (part.columns != inputs) fail("pack: expected parts of {} columns, got {}", inputs, part.columns);
    outputs += part.rows;
  }

  auto matrix = std::make_shared<PackedMatrix>();
  matrix->depth = round_up(inputs, kDepthStep);
  const std::size_t bytes =
      can_stay_quantized(parts) && !(widens_bytes && parts.front().type == DataType::q8_0)
          ? pack_blocks(context, arena, parts, *matrix)
          : pack_integers(context, arena, parts, outputs, format, *matrix);
  return {std::move(matrix), outputs, inputs, static_cast<double>(bytes)};
}

}  // namespace fovea::cpu
