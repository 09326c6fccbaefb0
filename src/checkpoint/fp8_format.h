#pragma once

#include <optional>

#include "checkpoint/config.h"

namespace fovea {

/// What a `quantization_config` says of a checkpoint's FP8 (E4M3) matrices.
struct Fp8Format {
  /// The rows and columns that share a scale, or 0 if only the shape of the scales tells.
  int block_rows = 0;
  int block_columns = 0;

  bool operator==(const Fp8Format&) const = default;
};

/// Nothing if config.json has no `quantization_config`. Fails, naming it, on any other method than FP8.
std::optional<Fp8Format> read_fp8_format(const Config& config);

}  // namespace fovea
