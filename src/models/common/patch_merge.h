#pragma once

#include <vector>

#include "device/device.h"

namespace fovea {

/// `x` holds tiles that are `side` patches wide. Each square of factor x factor patches becomes one row:
/// its patches end to end, in raster order.
Tensor merge_patches(Device& device, const Tensor& x, int side, int factor);

/// The same, with the mean of each square.
Tensor pool_patches(Device& device, const Tensor& x, int side, int factor);

/// `x` cut into materialised tensors of these lengths, or into `count` of equal length.
std::vector<Tensor> split_rows(Device& device, const Tensor& x, std::span<const int> lengths);
std::vector<Tensor> split_rows(Device& device, const Tensor& x, int count);

}  // namespace fovea
