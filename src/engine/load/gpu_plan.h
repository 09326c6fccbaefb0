#pragma once

// How the memory of a model's GPUs is shared out.

#include <cstdint>

#include "engine/load/loaded_model.h"
#include "engine/load/memory_plan.h"
#include "engine/load/split_plan.h"

namespace fovea {

/// Once the weights are loaded: does a dry run of the largest image, the largest batch and a decode step, and
/// reserves their memory, the caches' blocks and recurrent states. Layers on the CPU keep their state within
/// what the weights leave of `host_memory`.
CachePlan plan_gpus(LoadedModel& model, const Split& split, std::uint64_t host_memory,
                    const ModelOptions& options);

}  // namespace fovea
