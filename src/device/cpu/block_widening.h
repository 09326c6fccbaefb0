#pragma once

// The types with a codebook are widened at load, each to the smallest layout that holds its levels exactly.

#include "quant/blocks.h"

namespace fovea::cpu {

/// The type in whose layout quantised weights are kept. Its blocks have as many values.
DataType kernel_type(DataType stored);

/// As unpack_block, but for the layout of kernel_type(type). Fails on a scale that F16 cannot hold.
void widen_block(DataType type, const std::byte* block, BlockCodes& out);

}  // namespace fovea::cpu
