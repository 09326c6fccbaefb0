#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/thread_pool.h"
#include "fovea/types/model_info.h"
#include "models/family.h"

namespace fovea {

/// A checkpoint on a device: everything that requests share and none of them changes.
struct LoadedModel {
  std::shared_ptr<ThreadPool> pool;
  std::shared_ptr<Device> device;
  std::shared_ptr<Device> image_device;  ///< the tower's, which is usually the same
  Tokenizer tokenizer;
  std::unique_ptr<Tiler> tiler;  ///< null if the model reads only text
  bool may_take_projector = false;
  std::unique_ptr<PromptFormat> format;
  Network network;
  KvCache cache;
  std::vector<TokenId> stop_tokens;
  int batch_rows = 0;
  std::size_t spare_bytes = 0;  ///< the memory that is left for keys and values
  ImageBudget image_limits;
  ModelInfo info;
};

LoadedModel load_model(const std::string& name, const ModelOptions& options);

/// `threads` as in ModelOptions.
std::shared_ptr<ThreadPool> make_pool(int threads);

}  // namespace fovea
