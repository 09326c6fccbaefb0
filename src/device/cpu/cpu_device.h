#pragma once

#include "device/cpu/kernels.h"
#include "device/device.h"
#include "fovea/types/precision.h"

namespace fovea::cpu {

/// A device that runs each operation at once, on `kernels`.
std::unique_ptr<Device> make_device(const Kernels& kernels, std::shared_ptr<ThreadPool> pool,
                                    Precision precision = Precision::exact, CacheBits cache_bits = {});

}  // namespace fovea::cpu
