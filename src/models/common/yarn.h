#pragma once

#include "checkpoint/config.h"
#include "nn/rope.h"

namespace fovea {

/// YaRN slows down the RoPE pairs that turn only a few times within the original context, at every position.
struct Yarn {
  /// `scaling` holds the keys that transformers reads, with `factor` and the original context filled in.
  explicit Yarn(const Config& scaling);

  /// `theta` is above 1.
  Rope rope(double theta, int pairs) const;

  float factor;
  int original_context;
  float beta_fast;  ///< a pair that turns more often than this keeps its frequency
  float beta_slow;  ///< one that turns less often is slowed by the whole factor
  bool truncates;   ///< the ramp between those two starts and ends at whole pairs
  float magnitude;  ///< of the cosines and sines
};

/// The magnitude that `mscale` and `mscale_all_dim` give. They count only if neither is 0.
float yarn_magnitude(float factor, float mscale, float mscale_all_dim);

}  // namespace fovea
