#pragma once

#include "device/cpu/context.h"
#include "device/ops.h"

namespace fovea::cpu {

Tensor linear(const CpuContext& context, const Tensor& x, const Linear& layer, const LinearOptions& options);
Tensor mlp(const CpuContext& context, const Tensor& x, const Mlp& layers, const LinearOptions& options);

}  // namespace fovea::cpu
