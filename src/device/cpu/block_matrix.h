#pragma once

#include <span>

#include "device/cpu/packed_matrix.h"

namespace fovea::cpu {

/// Whether all parts are quantised, and the layout changes only between groups of outputs.
bool can_stay_quantized(std::span<const TensorView> parts);

/// Fills in the matrix's segments, and returns their bytes.
std::size_t pack_blocks(const CpuContext& context, Arena& arena, std::span<const TensorView> parts,
                        PackedMatrix& matrix);

/// As Device::row_reader. It shares the matrix's memory.
RowReader block_row_reader(const Matrix& matrix, DataType stored);

}  // namespace fovea::cpu
