#pragma once

// The types with a codebook have no kernel of their own. At load, each is widened to the smallest layout
// whose evenly spaced codes hold its levels. None holds IQ2's 8, 25 and 43, which are rounded to the ratio 1
// : 3 : 5.

#include "quant/blocks.h"

namespace fovea::cpu {

/// The type in whose layout quantised weights are kept. Its blocks have as many values.
DataType kernel_type(DataType stored);

/// As unpack_block, but for the layout of kernel_type(type). Fails on a scale that F16 cannot hold.
void widen_block(DataType type, const std::byte* block, BlockCodes& out);

}  // namespace fovea::cpu
