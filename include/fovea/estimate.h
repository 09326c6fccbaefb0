#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "fovea/types/model_info.h"

namespace fovea {

/// What a model's settings and headers tell before it is loaded.
struct ModelEstimate {
  std::uint64_t memory_bytes = 0;  ///< the least in which it loads on a CPU; its caches come on top
  std::int64_t parameters = 0;     ///< of all its tensors, the vision encoder's included
  // These are as in ModelInfo.
  std::string family;
  std::string format;
  int trained_context = 0;
  bool reads_images = false;
  std::optional<OcrConvention> ocr;
  std::string chat_template;  ///< as the files have it; empty if the family brings its own
  bool reads_video = false;
};

/// Takes the arguments of Model::load, and downloads what that would. It reads no weight but those of
/// adapters, and those that one of them rescales or replaces.
ModelEstimate estimate_model(const std::string& name, const ModelOptions& options = {});

/// The bytes of the host's memory that all models of this process hold, as weights and KV cache.
std::uint64_t memory_of_models();

}  // namespace fovea
