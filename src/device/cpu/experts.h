#pragma once

#include "device/cpu/context.h"

namespace fovea::cpu {

/// Groups the tokens by expert, so each chosen expert's weights are read once and the others not at all.
Tensor experts(const CpuContext& context, const Tensor& x, const Tensor& scores, const Experts& layers,
               const Tensor& residual);

}  // namespace fovea::cpu
