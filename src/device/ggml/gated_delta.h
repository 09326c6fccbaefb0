#pragma once

#include "device/ggml/state_pool.h"

namespace fovea::ggml {

/// One GatedDelta layer, with its convolution as ggml wants it and the states of all its sequences. Sizes
/// that the back ends lack are padded with zeros.
class GatedDeltaLayer {
 public:
  GatedDeltaLayer(GraphRecorder& recorder, const std::shared_ptr<Heap>& heap, const GatedDelta& layer);

  StatePool& states() const { return *states_; }

  /// As Device::prepare_gated_delta.
  void prepare(GraphRecorder& recorder, const GatedDelta& layer, std::span<RecurrentSpan> sequences) const;
  Tensor forward(GraphRecorder& recorder, const Tensor& qkvz, const Tensor& gates, const GatedDelta& layer,
                 std::span<RecurrentSpan> sequences) const;

 private:
  struct Run;
  std::vector<Run> plan_runs(GraphRecorder& recorder, std::span<RecurrentSpan> sequences,
                             int state_size) const;
  Tensor convolve(GraphRecorder& recorder, const Tensor& x, const Run& run) const;
  /// `inputs` has the queries, the keys, the values, the logarithm of the decay, and beta.
  Tensor apply_rule(GraphRecorder& recorder, std::array<Tensor, 5> inputs, const Run& run) const;

  int head_size_;  ///< of both keys and values
  Tensor kernel_;  ///< a row for each channel
  std::shared_ptr<StatePool> states_;
};

}  // namespace fovea::ggml
