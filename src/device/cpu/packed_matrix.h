#pragma once

#include <cstdint>
#include <cstring>
#include <functional>
#include <span>
#include <vector>

#include "base/tensor_view.h"
#include "device/cpu/context.h"

namespace fovea::cpu {

/// Outputs are stored in groups of this many.
constexpr int kGroup = 64;

/// How a matrix wants its input rounded: to int16, unless it wants bytes with either kind of scales.
struct InputForm {
  std::vector<float> scales;  ///< see find_input_scales
  bool has_block_scales = false;
  bool has_run_scales = false;

  bool is_bytes() const { return has_block_scales || has_run_scales; }
  bool operator==(const InputForm&) const = default;
};

/// Consecutive outputs of one quantised type.
struct BlockSegment {
  DataType type;
  int first_output;
  Memory panels;
  std::size_t panel_bytes;
};

/// Quantised weights are `segments`. Others are int16 with a scale for each output and block of inputs. The
/// order is group, block, panel, which is the order in which a product reads them. Padding is zero.
struct PackedMatrix final : DeviceData {
  Memory values;
  Memory scales;
  std::vector<BlockSegment> segments;
  InputForm form;
  int depth = 0;  ///< the inputs, rounded up to kDepthStep

  int blocks() const { return divide_up(depth, kBlock); }
  int block_depth(int block) const { return std::min(kBlock, depth - block * kBlock); }

  std::int16_t* panels(int group, int block) const {
    return as<std::int16_t>(values) +
           (std::ptrdiff_t{group} * depth + std::ptrdiff_t{block} * kBlock) * kGroup;
  }
  float* panel_scales(int group, int block) const {
    return as<float>(scales) + (std::ptrdiff_t{group} * blocks() + block) * kGroup;
  }
};

inline const PackedMatrix& packed(const Matrix& matrix) {
  return static_cast<const PackedMatrix&>(*matrix.data);
}

/// Makes `depth` values, an even number, one column of a panel.
inline void write_panel_column(const std::int16_t* values, int depth, std::int16_t* panel, int column) {
  std::int16_t* out = panel + panel_index(0, column);
  for (int k = 0; k < depth; k += 2, out += panel_index(2, 0))
    std::memcpy(out, values + k, 2 * sizeof(*values));
}

/// Calls body(some rows, one of them, its index among all the parts' rows) on the pool, and releases the
/// file's pages as it goes.
void for_stored_rows(const Context& context, std::span<const TensorView> parts,
                     const std::function<void(const TensorView&, int, int)>& body);

Matrix pack_matrix(const Context& context, Arena& arena, std::span<const TensorView> parts);

}  // namespace fovea::cpu
