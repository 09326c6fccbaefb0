#pragma once

#include "device/cpu/context.h"

namespace fovea::cpu {

/// A state has each value head's matrix, and then the convolution's last inputs, oldest first.
Tensor gated_delta(const CpuContext& context, const Tensor& qkvz, const Tensor& gates,
                   const GatedDelta& layer, std::span<RecurrentSpan> sequences);

}  // namespace fovea::cpu
