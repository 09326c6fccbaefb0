#pragma once

#include "device/cpu/kernels.h"

namespace fovea::cpu {
namespace {

/// Fetches what belongs to one tile of a matmul into the second-level cache.
[[gnu::always_inline]] inline void prefetch_tile(const PrefetchRegions& regions, int row, int rows, int panel,
                                                 int panels) {
  for (const PrefetchRegion& region : regions) {
    if (region.first == nullptr) continue;
    const std::byte* line = region.first + row * region.row_stride + panel * region.panel_bytes;
    for (int r = 0; r < rows; ++r, line += region.row_stride) {
      for (int at = 0; at < panels * region.panel_bytes; at += kLineBytes)
        __builtin_prefetch(line + at, 0, 2);
    }
  }
}

}  // namespace
}  // namespace fovea::cpu
