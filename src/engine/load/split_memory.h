#pragma once

// What a split takes of each device's memory, by estimate. Dry runs measure it after the load.

#include <vector>

#include "engine/load/split_plan.h"

namespace fovea {

/// The memory that is counted beside the weights.
enum class Margin : bool {
  least,  ///< what a split cannot do without: the user's own is refused only for lack of this
  usual,  ///< also working memory and a useful context: what fovea chooses or proposes has this
};

class SplitMemory {
 public:
  SplitMemory(const ModelSize& size, const ModelOptions& options, Margin margin);

  /// What any GPU in use takes.
  double fixed_bytes() const;
  double tower_bytes() const;
  /// On a GPU, with the layer's state.
  double layer_bytes(int layer, bool with_experts) const;

  /// One for each of the split's GPUs; 0 for one that holds nothing.
  std::vector<double> gpu_bytes(const Split& split) const;
  double host_weight_bytes(const Split& split) const;
  double host_bytes(const Split& split) const;

 private:
  double state_bytes(int layer) const;
  double mixer_bytes(const StateSpec& state) const;

  const ModelSize& size_;
  const ModelOptions& options_;
  Margin margin_;
  int context_;
};

}  // namespace fovea
