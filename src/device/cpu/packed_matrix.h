#pragma once

#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

#include "base/tensor_view.h"
#include "device/cpu/context.h"

namespace fovea::cpu {

/// Outputs are stored in groups of this many.
constexpr int kGroup = 64;

/// Weights as int16 with a scale for each output and block of inputs. The order is group, block, panel,
/// which is the order in which a product reads them. Padding is zero.
struct PackedMatrix final : DeviceData {
  Memory values;
  Memory scales;
  std::vector<float> input_scales;  ///< see find_input_scales
  int depth = 0;                    ///< the inputs, rounded up to kDepthStep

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

Matrix pack_matrix(const Context& context, Arena& arena, std::span<const TensorView> parts);

}  // namespace fovea::cpu
