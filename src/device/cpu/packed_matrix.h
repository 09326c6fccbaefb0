#pragma once

#include <cstdint>

#include <functional>
#include <span>
#include <vector>

#include "device/cpu/context.h"
#include "quant/tensor_view.h"

namespace fovea::cpu {

/// Outputs are stored in groups of this many.
constexpr int kOutputGroup = 64;

/// How a matrix wants its input rounded: as `format` says, unless it is quantised and wants either kind of
/// scales.
struct InputForm {
  std::vector<float> scales;  ///< see find_input_scales
  IntFormat format = IntFormat::int16;
  bool has_block_scales = false;
  bool has_run_scales = false;

  bool uses_hadamard() const { return format != IntFormat::int16; }
  bool is_for_segments() const { return has_block_scales || has_run_scales; }
  bool operator==(const InputForm&) const = default;
};

/// Consecutive outputs of one quantised type.
struct BlockSegment {
  DataType type;
  int first_output;
  Memory panels;
  std::size_t panel_bytes;
};

/// Quantised weights are `segments`. Others are integers with a scale for each output and block of inputs.
/// The order is group, block, panel, which is the order in which a matmul reads them. Padding is zero.
struct PackedMatrix final : DeviceData {
  Memory values;
  Memory scales;
  Memory starts;  ///< for IntFormat::int8, and for Winograd's form
  std::vector<BlockSegment> segments;
  InputForm form;
  int depth = 0;  ///< the inputs, rounded up to kDepthStep, or to kInt8Chunk for a Hadamard transform
  int starts_per_column = 0;

  int blocks() const { return divide_up(depth, kQuantBlock); }
  int block_depth(int block) const { return std::min(kQuantBlock, depth - block * kQuantBlock); }

  /// These three take the first output of a panel.
  std::byte* panel(int output, int block) const {
    const std::ptrdiff_t before =
        std::ptrdiff_t{output / kOutputGroup} * depth + std::ptrdiff_t{block} * kQuantBlock;
    return values.get() +
           (before * kOutputGroup + output % kOutputGroup * block_depth(block)) * right_size(form.format);
  }
  float* panel_scales(int output, int block) const { return as<float>(scales) + scale_index(output, block); }
  std::int32_t* panel_starts(int output, int block) const {
    return as<std::int32_t>(starts) + scale_index(output, block) * starts_per_column;
  }

 private:
  std::ptrdiff_t scale_index(int output, int block) const {
    return (std::ptrdiff_t{output / kOutputGroup} * blocks() + block) * kOutputGroup + output % kOutputGroup;
  }
};

inline const PackedMatrix& packed(const Matrix& matrix) {
  return static_cast<const PackedMatrix&>(*matrix.data);
}

/// Makes `depth` values, which are whole steps, one column of a panel.
void write_panel_column(const std::int16_t* values, int depth, IntFormat format, std::byte* panel,
                        int column);

/// Calls body(some rows, one of them, its index among all the parts' rows) on the pool, and releases the
/// file's pages as it goes.
void for_stored_rows(const CpuContext& context, std::span<const TensorView> parts,
                     const std::function<void(const TensorView&, int, int)>& body);

/// `format` is for parts that do not stay quantised. With `widens_bytes`, Q8_0 is among those.
Matrix pack_matrix(const CpuContext& context, Arena& arena, std::span<const TensorView> parts,
                   IntFormat format, bool widens_bytes);

}  // namespace fovea::cpu
