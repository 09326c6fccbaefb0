#pragma once

#include "quant/blocks.h"

namespace fovea {

/// The values of one block of `type`, which has no codebook.
inline void decode_block(DataType type, const BlockCodes& block, float* out) {
  const bool has_levels = type == DataType::iq4_nl || type == DataType::iq4_xs;
  for (int run = 0; run < info_of(type).block_values / BlockCodes::kRun; ++run) {
    const float scale = from_f16(block.scale) * static_cast<float>(block.run_scales[run]);
    const float min = from_f16(block.min_scale) * static_cast<float>(block.run_mins[run]);
    for (int i = run * BlockCodes::kRun; i < (run + 1) * BlockCodes::kRun; ++i) {
      const int level = has_levels ? kIq4Levels[block.codes[i]] : block.codes[i] - block.offset;
      out[i] = scale * static_cast<float>(level) - min;
    }
  }
}

}  // namespace fovea
