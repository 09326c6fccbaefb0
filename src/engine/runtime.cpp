#include "engine/runtime.h"

#include <algorithm>

#include "base/error.h"
#include "base/machine.h"

namespace fovea {

Runtime& Runtime::get() {
  static Runtime& runtime = *new Runtime;  // never destroyed, since a program's static models may outlive it
  return runtime;
}

int Runtime::thread_count(int option) {
  constexpr int kMostThreads = 1024;
  if (option < 0 || option > kMostThreads) fail("threads must be from 0 to {}, not {}", kMostThreads, option);
  return option > 0 ? option : usable_cores();
}

Runtime::Devices Runtime::open_devices(std::span<const GpuInfo> gpus, const ModelOptions& options) {
  const int threads = thread_count(options.threads);
  const std::lock_guard lock(mutex_);
  std::shared_ptr<ThreadPool> pool = pools_[threads].lock();
  if (!pool) pools_[threads] = pool = std::make_shared<ThreadPool>(threads);
  Devices devices{pool, open_cpu(pool, options.precision, options.cache_bits)};
  for (const GpuInfo& gpu : gpus) devices.gpus.push_back(open_gpu(gpu, pool));
  return devices;
}

void Runtime::MemoryAccount::add(std::size_t bytes) {
  get().reserved_bytes_ += bytes;
  bytes_ += bytes;
}

std::size_t Runtime::MemoryAccount::used_by_other_models() const {
  const std::size_t own = bytes_;  // read first, so that it is never more than the total
  return get().reserved_bytes_ - own;
}

}  // namespace fovea
