#pragma once

#include <memory>
#include <string>
#include <vector>

#include "device/gpu.h"
#include "fovea/types/model_info.h"

namespace fovea {

std::vector<DeviceInfo> available_devices();

/// The discrete cards, each once and in ggml's order, or failing those an integrated one.
std::vector<GpuInfo> real_gpus_among(std::span<const GpuInfo> all);

/// For auto, the real GPUs; for cpu, none; else those whose names stand between commas, which must exist.
std::vector<GpuInfo> gpus_meant_by(const std::string& names);

/// What a weight of a quantised type takes in a CPU's memory.
double cpu_bytes_per_weight(DataType type);

std::unique_ptr<Device> open_cpu(std::shared_ptr<ThreadPool> pool, Precision precision = Precision::exact,
                                 CacheBits cache_bits = {});

}  // namespace fovea
