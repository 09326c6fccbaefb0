#pragma once

// Reading the types whose codes are indices into a codebook: IQ1 to IQ3, and MXFP4.

#include "quant/data_type.h"

namespace fovea {

/// One block with its codes looked up. Value i is scale * run_scales[i / 16] * (levels[i] - kZero).
///
///   type     levels[i] - kZero          largest run scale   weights that share one
///   IQ1_S    -7, 1, 9                   15, of either sign  32
///   IQ1_M    ±1, ±7, ±9                 15                  16
///   IQ2_*    ±8, ±25, ±43               31                  16, or 32 in IQ2_XXS
///   IQ3_XXS  ±2, ±6, ... ±26, ±31       31                  32
///   IQ3_S    ±1, ±3, ... ±15            31                  32
///   MXFP4    0 to ±4, ±6, ±8, ±12       1                   32
struct BlockLevels {
  static constexpr int kZero = 64;

  alignas(64) std::array<std::uint8_t, 256> levels;
  std::array<std::int8_t, 16> run_scales;
  float scale;
};

/// Fills as much of `out` as a block of this type has.
void unpack_levels(DataType type, const std::byte* block, BlockLevels& out);

}  // namespace fovea
