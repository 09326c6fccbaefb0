#pragma once

#include <functional>
#include <optional>

#include "device/device.h"

namespace fovea {

/// A sparse mixture of experts (MoE).
struct MixtureOfExperts {
  Linear router;
  Experts experts;
  Linear shared_gate;  ///< optional: one output, whose sigmoid scales the dense MLP's result

  /// Gemma's experts are a branch beside the dense MLP, and each has its own norms.
  struct BranchNorms {
    Norm router_input;  ///< this and the next read the residual stream
    Norm input;
    Norm output;
    Norm dense_output;
  };
  std::optional<BranchNorms> norms;

  /// If set, the experts are on the CPU though their layer is not, and this gives their output.
  std::function<Rows(const Rows& input, const Rows& scores)> run_on_host;
};

/// A pre-norm feed-forward sublayer: a dense MLP, experts, or the sum of both.
struct FeedForward {
  Norm input_norm;
  Mlp mlp;
  std::optional<Norm> output_norm;  ///< before the residual is added
  std::optional<MixtureOfExperts> moe;

  /// Returns the residual stream `x` with the sublayer's output added.
  Tensor forward(Device& device, const Tensor& x, LoraScales lora_scales = {}) const;
};

}  // namespace fovea
