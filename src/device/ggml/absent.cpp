// Stands for this folder in a build without ggml.

#include "base/error.h"
#include "device/gpu.h"

namespace fovea {

bool has_gpu_support() {
  return false;
}

std::vector<GpuInfo> find_gpus() {
  return {};
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): the real one keeps the pool.
std::unique_ptr<Gpu> open_gpu(const GpuInfo& gpu, std::shared_ptr<ThreadPool> /*pool*/) {
  fail("cannot open {}: this build has no GPU support", gpu.name);
}

}  // namespace fovea
