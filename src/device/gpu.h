#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "device/device.h"

namespace fovea {

struct GpuInfo {
  enum class Kind : std::uint8_t { discrete, integrated, software };

  std::string name;  ///< such as CUDA0
  std::string description;
  Kind kind = Kind::discrete;
  std::size_t free_bytes = 0;
  std::size_t total_bytes = 0;
  std::string bus_id;  ///< the same in every back end that lists the card; may be empty

  /// To sum in float32, cuBLAS takes a float32 copy of an unquantised matrix.
  bool widens_matrices() const { return name.starts_with("CUDA") || name.starts_with("ROCm"); }
};

/// What the host has done for a GPU since it was opened.
struct GpuCounters {
  std::int64_t ops_recorded = 0;
  std::int64_t steps_replayed = 0;
};

/// A device with memory of its own, which is shared out at load.
class Gpu : public Device {
 public:
  virtual std::size_t free_bytes() const = 0;
  /// Ask only while no other thread uses the device.
  virtual GpuCounters counters() const = 0;

  /// A cache holds only the blocks reserved for it. Whatever it held before is lost.
  virtual void reserve_blocks(KvCache& cache, int blocks) = 0;
  /// Every recurrent layer that has run gets room for this many states. It grows if it needs more.
  virtual void reserve_states(int states) = 0;

  virtual bool is_software() const = 0;

  /// Goes through the operations of `work` without computing them. Fails if the device lacks one, and sets
  /// aside the memory that they need.
  virtual void dry_run(const std::function<void()>& work) = 0;
};

bool has_gpu_support();

/// Empty in a build without ggml.
std::vector<GpuInfo> find_gpus();

/// `pool` converts weights, and its interruption is heeded between layers.
std::unique_ptr<Gpu> open_gpu(const GpuInfo& gpu, std::shared_ptr<ThreadPool> pool);

}  // namespace fovea
