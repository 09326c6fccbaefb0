#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/load/split_memory.h"

namespace fovea {

/// A split as the options would give it, with nothing left open.
struct SplitChoice {
  int gpu_layers;
  int cpu_moe_layers;
  bool offloads_images;
};

/// Lays one model out over some GPUs, and searches among the ways to do so.
class SplitPlanner {
 public:
  /// `proportions` has one for each GPU, or none.
  SplitPlanner(const ModelSize& size, std::vector<GpuInfo> gpus, std::vector<float> proportions,
               double host_memory, const ModelOptions& options);

  /// With as much on the GPUs as the options allow.
  SplitChoice asked() const;

  Split arrange(const SplitChoice& choice, Margin margin) const;

  /// Empty if the GPUs have room, and otherwise a phrase such as "9.1 GB, but the GPU CUDA0 has 8.0 GB free".
  std::string gpu_shortage(const SplitChoice& choice, Margin margin) const;

  bool fits(const SplitChoice& choice) const;

  /// A token reads few of the experts, so they leave first. The tower leaves last, as it gains the most.
  std::optional<SplitChoice> largest_on_gpus() const;

  /// Changes of one option, each of which gives a split that fits.
  std::vector<Remedy> remedies() const;

  /// Fails unless the host has room for its share.
  Split finish(const std::string& model, const SplitChoice& choice, Margin margin) const;

  /// `splits`, or if there are none, whatever makes the model smaller.
  std::vector<Remedy> or_else(std::vector<Remedy> splits) const;

  /// Among those that take layers.
  int roomiest() const;

 private:
  SplitMemory memory(Margin margin) const { return {size_, options_, margin}; }

  /// One past the last decoder layer at which a device's run may begin.
  int last_run() const;

  /// As llama.cpp does, by the number of layers.
  void spread_by_proportion(Split& split, int first) const;

  /// Layers differ in size, so this goes by their bytes, and leaves the GPUs about equally full.
  void spread_by_memory(Split& split, int first, int cpu_moe_layers, const SplitMemory& needs) const;

  void count_layers(Split& split) const;

  static void drop_idle_gpus(Split& split);

  const ModelSize& size_;
  std::vector<GpuInfo> gpus_;
  std::vector<float> proportions_;
  double host_memory_;
  const ModelOptions& options_;
  int layers_;  ///< with the output layer
  /// Whether a layer must be on the device of the one before, as a KV cache is shared across them.
  std::vector<bool> follows_;
};

}  // namespace fovea
