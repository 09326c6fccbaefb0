#pragma once

// Which device each part of a model goes to. This is arithmetic on sizes, and opens no device.

#include <string>
#include <vector>

#include "device/gpu.h"
#include "engine/load/model_size.h"
#include "fovea/types/error.h"

namespace fovea {

/// For a GPU's driver, and for the buffers that ggml's back ends take on their own.
constexpr double kDriverBytes = 400e6;
/// The recurrent states that are always reserved: enough for one request and two snapshots.
constexpr int kLeastStates = 8;

/// The CPU takes the first layers, and each GPU a run of those that follow.
struct Split {
  static constexpr int kCpu = -1;

  std::vector<GpuInfo> gpus;  ///< empty if everything is on the CPU

  // Indices of `gpus`, or kCpu.
  std::vector<int> layer_devices;  ///< the last is the output layer's
  std::vector<int> expert_devices;
  int image_device = kCpu;

  int gpu_layers = 0;      ///< as in ModelInfo
  int cpu_moe_layers = 0;  ///< likewise
  double host_bytes = 0;   ///< of the weights
  double cpu_share = 1;    ///< of the weights that a token goes through
  std::vector<std::string> warnings;
  std::vector<Remedy> smaller;  ///< splits to name if this one turns out not to fit

  int device_of(const ModelPart& part) const;
};

/// Fails on options that no machine could follow.
void check_split_options(const ModelOptions& options);

/// Those of `named`, the GPUs of ModelOptions::device, that the split mode leaves to the model.
std::vector<GpuInfo> usable_gpus(std::vector<GpuInfo> named, const ModelOptions& options);

/// What the options leave open is chosen to fit, and then experts leave the GPUs before layers do. Fails,
/// with a split that would fit, if the options' own does not. `host_memory` is in bytes.
Split plan_split(const std::string& model, const ModelSize& size, const std::vector<GpuInfo>& gpus,
                 double host_memory, const ModelOptions& options);

}  // namespace fovea
