#pragma once

#include <list>
#include <vector>

#include "device/ggml/graphs.h"

namespace fovea::ggml {

struct CapturedStep {
  /// The step's key, and all that its preparation did, other than the values that it uploaded.
  std::vector<std::uint64_t> signature;
  std::weak_ptr<Graph> graph;
  /// Weights, caches and state pools. Once one of them is freed, the step is stale.
  std::vector<std::weak_ptr<ggml_tensor>> operands;
  std::vector<Tensor> constants;
  std::vector<ggml_tensor> outputs;  ///< only their shapes and addresses, so an idle step holds no logits
};

/// The latest steps, to run again without recording their ops.
class CapturedSteps {
 public:
  void add(CapturedStep step);

  /// Starts the graph of a step with this signature, and returns its outputs. Empty if there is none whose
  /// outputs lie where `heap` now has room for them.
  std::vector<Stored> replay(const std::vector<std::uint64_t>& signature, Heap& heap, GraphCache& graphs);

 private:
  std::list<CapturedStep> latest_first_;
};

}  // namespace fovea::ggml
