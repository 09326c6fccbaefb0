#pragma once

#include <optional>
#include <span>

#include "device/device.h"

namespace fovea {

/// A pre-norm feed-forward sublayer.
struct FeedForward {
  Norm input_norm;
  Mlp mlp;
  std::optional<Norm> output_norm;  ///< before the residual is added

  /// Returns the residual stream `x` with the MLP's output added.
  Tensor forward(Device& device, const Tensor& x, std::span<const float> lora_scales = {}) const {
    if (!output_norm) return device.mlp(x, mlp, {x, lora_scales, &input_norm});
    return device.add(x, device.norm(device.mlp(x, mlp, {{}, lora_scales, &input_norm}), *output_norm));
  }
};

}  // namespace fovea
