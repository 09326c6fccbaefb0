#pragma once

// The operations that work on one row at a time. Device documents them.

#include <span>

#include "device/cpu/context.h"
#include "device/ops.h"

namespace fovea::cpu {

Tensor patchify(const CpuContext& context, std::span<const Tile* const> tiles, const Patching& patching);
Tensor gather_rows(const CpuContext& context, std::span<const Tensor> sources, std::span<const RowRef> rows);
Tensor average_rows(const CpuContext& context, const Tensor& x, int count);
Tensor add(const CpuContext& context, const Tensor& x, const Tensor& y, float scale);
Tensor gate(const CpuContext& context, const Tensor& x, const Tensor& gates, Activation activation);
Tensor soft_cap(const CpuContext& context, const Tensor& x, float cap);
Tensor norm(const CpuContext& context, const Tensor& x, const Norm& norm);
void norm_row(const Kernels& kernels, const Norm& norm, const float* in, int columns, float* out);
Tensor rope(const CpuContext& context, const Tensor& x, int head_size, const RopeTables& rotation);

}  // namespace fovea::cpu
