#pragma once

#include <functional>
#include <vector>

#include "device/tensor.h"

namespace fovea {

/// A pass that repeats with other inputs, as decode steps do. A device may capture its operations once, and
/// then replay them without calling `compute`.
struct Step {
  /// Decides the operations of `compute` and all their arguments, other than what `prepare` has made.
  std::vector<int> key;
  /// Uploads the inputs, and announces the accesses to KV caches and recurrent states. Only a device that
  /// replays calls it, so `compute` must make whatever is missing.
  std::function<void()> prepare;
  std::function<std::vector<Tensor>()> compute;
};

/// Rows that one pass leaves on the device for a later one.
struct KeptRows {
  std::vector<Tensor> rows;  ///< one row each, and good only for Device::recall_rows
  Tensor places;             ///< the device's own
};

}  // namespace fovea
