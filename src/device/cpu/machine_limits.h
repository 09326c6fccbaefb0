#pragma once

#include "base/thread_pool.h"
#include "device/cpu/kernels.h"
#include "fovea/types/model_info.h"

namespace fovea::cpu {

/// The best of several short trials on all of the pool's threads.
MachineLimits measure_limits(const Kernels& kernels, ThreadPool& pool);

}  // namespace fovea::cpu
