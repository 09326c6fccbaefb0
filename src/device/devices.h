#pragma once

#include <memory>
#include <string>
#include <vector>

#include "device/gpu.h"
#include "fovea/types/model_info.h"

namespace fovea {

std::vector<DeviceInfo> available_devices();

/// For auto, the real GPUs, best first; for cpu, none; else the one of that name. Fails if there is none.
std::vector<GpuInfo> gpus_meant_by(const std::string& name);

/// What a weight of a quantised type takes in a CPU's memory.
double cpu_bytes_per_weight(DataType type);

std::unique_ptr<Device> open_cpu(std::shared_ptr<ThreadPool> pool, Precision precision = Precision::exact,
                                 CacheBits cache_bits = {});

}  // namespace fovea
