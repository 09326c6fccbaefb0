#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>

#include "device/devices.h"
#include "engine/schedule/device_lock.h"

namespace fovea {

/// What all models of a process share: the worker threads, the devices and the memory budget.
class Runtime {
 public:
  static Runtime& get();

  /// The number of threads that ModelOptions::threads stands for.
  static int thread_count(int option);

  /// A model's handles. They free its weights when they go.
  struct Devices {
    std::shared_ptr<ThreadPool> pool;  ///< use it only while holding device_lock
    std::shared_ptr<Device> cpu;
    std::vector<std::shared_ptr<Gpu>> gpus;
  };

  /// Models with the same number of threads get the same pool.
  Devices open_devices(std::span<const GpuInfo> gpus, const ModelOptions& options);

  /// One model's share of the host's memory, for its weights and its KV cache.
  class MemoryAccount {
   public:
    MemoryAccount() = default;
    ~MemoryAccount() { get().reserved_bytes_ -= bytes_; }
    MemoryAccount(const MemoryAccount&) = delete;
    MemoryAccount& operator=(const MemoryAccount&) = delete;

    void add(std::size_t bytes);
    std::size_t used_by_other_models() const;

   private:
    std::atomic<std::size_t> bytes_ = 0;
  };

  /// Models take it in turn, so two of them never oversubscribe the cores.
  DeviceLock device_lock;

 private:
  Runtime() = default;

  std::mutex mutex_;
  std::map<int, std::weak_ptr<ThreadPool>> pools_;
  std::atomic<std::size_t> reserved_bytes_ = 0;
};

}  // namespace fovea
