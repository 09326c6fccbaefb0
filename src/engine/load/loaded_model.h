#pragma once

#include <memory>
#include <string>
#include <vector>

#include "engine/runtime.h"
#include "fovea/types/model_info.h"
#include "models/family.h"
#include "models/video_support.h"

namespace fovea {

/// A checkpoint on its devices: everything that requests share and none of them changes.
struct LoadedModel {
  std::shared_ptr<Runtime::MemoryAccount> memory;
  std::shared_ptr<ThreadPool> pool;
  std::shared_ptr<Device> cpu;
  std::vector<std::shared_ptr<Gpu>> gpus;  ///< those that hold a part of it
  std::shared_ptr<Device> device;          ///< the output layer's; the other layers name their own
  std::shared_ptr<Device> image_device;    ///< the tower's, which is usually the same
  double cpu_share = 1;                    ///< of the weights that a token goes through
  Tokenizer tokenizer;
  std::unique_ptr<Tiler> tiler;  ///< null if the model reads only text
  bool may_take_projector = false;
  std::unique_ptr<PromptFormat> format;
  Network network;
  Tensor separators;            ///< from Network::separators
  std::vector<KvCache> caches;  ///< one for each in the decoder's StateLayout
  std::vector<TokenId> stop_tokens;
  int prefill_chunk_tokens = 0;
  std::size_t kv_budget_bytes = 0;  ///< what the weights leave, if no other model is loaded
  // On a GPU, these have memory of their own.
  std::vector<std::size_t> cache_capacities;          ///< in bytes, for each of `caches`
  std::size_t snapshot_budget_bytes = SIZE_MAX;       ///< for the prefix cache's recurrent state
  std::size_t running_state_budget_bytes = SIZE_MAX;  ///< for that of running sequences
  ImageBudget image_limits;
  VideoSupport video;
  VideoBudget video_limits;
  ModelInfo info;

  /// For any work on the devices or the pool other than a decode step.
  DeviceLock::TimeSliced lock_device(const std::stop_token& stop) const {
    return {Runtime::get().device_lock, *pool, stop};
  }

  /// If not empty, why one of the GPUs can take no more work.
  std::string device_failure() const;

  /// Checks a prompt's or a variant's adapter scales, and gives the model's own in place of none.
  std::vector<float> adapter_scales(std::vector<float> wanted) const;
  /// Those scales, with zeros for the adapters that leave the vision encoder and the projector alone.
  std::vector<float> image_adapter_scales(std::vector<float> scales) const;

  /// Call it once the decoder's layers have their devices.
  void make_caches();
};

LoadedModel load_model(const std::string& name, ModelOptions options);

}  // namespace fovea
