#pragma once

#include <vector>

#include "device/device.h"

namespace fovea {

/// Joins each run of square x square rows, as a tower gives them, end to end.
inline Tensor merge_patches(Device& device, const Tensor& x, int square) {
  return device.reshape(x, x.columns * square * square);
}

/// How many whole squares of `side` pixels each tile has.
std::vector<int> tokens_of_tiles(std::span<const Tile* const> tiles, int side);

/// `x` cut into materialised tensors of these lengths. Keep no other tensor of the pass until it returns,
/// since a GPU would store a copy of each.
std::vector<Tensor> split_rows(Device& device, Tensor x, std::span<const int> lengths);

}  // namespace fovea
