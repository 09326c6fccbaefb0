#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "device/device.h"

namespace fovea {

/// What adapters add to a checkpoint's tensors, by the names of those.
using WeightDeltas = std::map<std::string, std::vector<WeightDelta>>;

/// Packs matrices together with the deltas that their parts carry.
class DeltaPacker {
 public:
  Matrix pack(WeightSink& sink, std::span<const TensorView> parts, Tolerance tolerance);

 private:
  /// `own` has one adapter's delta of one kind for each of `parts`, or null.
  MatrixDelta pack_low_rank(WeightSink& sink, std::span<const TensorView> parts,
                            std::span<const WeightDelta* const> own, int adapter, Tolerance tolerance);

  /// For each adapter, the last first matrix of a LoRA. The halves of a fused matrix share theirs.
  std::map<int, std::pair<TensorView, Matrix>> last_down_;
};

}  // namespace fovea
