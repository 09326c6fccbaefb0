#pragma once

#include "device/cpu/kernels.h"

namespace fovea::cpu {
namespace {

/// Fetches what belongs to one tile of a product into the second-level cache.
[[gnu::always_inline]] inline void prefetch_tile(const Strips& strips, int row, int rows, int panel,
                                                 int panels) {
  for (const Strip& strip : strips) {
    if (strip.first == nullptr) continue;
    const std::byte* line = strip.first + row * strip.row_stride + panel * strip.panel_bytes;
    for (int r = 0; r < rows; ++r, line += strip.row_stride) {
      for (int at = 0; at < panels * strip.panel_bytes; at += kLineBytes) __builtin_prefetch(line + at, 0, 2);
    }
  }
}

}  // namespace
}  // namespace fovea::cpu
