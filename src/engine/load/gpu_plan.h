#pragma once

// Which GPU a model goes to, and how its memory is shared out.

#include <span>
#include <string>
#include <vector>

#include "device/gpu.h"
#include "engine/load/loaded_model.h"
#include "engine/load/memory_plan.h"

namespace fovea {

/// The first of `gpus` that the weights fit; null for the CPU. If none fits, that is a warning under auto and
/// otherwise an error.
const GpuInfo* choose_gpu(const std::string& model, std::span<const GpuInfo> gpus, double weight_bytes,
                          const ModelOptions& options, std::vector<std::string>& warnings);

/// Once the weights are loaded: does a dry run of the largest image, the largest batch and a decode step, and
/// reserves their memory, the caches' blocks and recurrent states.
CachePlan plan_gpu(Gpu& gpu, LoadedModel& model, const ModelOptions& options);

}  // namespace fovea
