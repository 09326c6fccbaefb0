#pragma once

#include <cstdint>
#include <string>

#include "fovea/types/download.h"
#include "fovea/types/generation.h"
#include "fovea/types/image.h"

namespace fovea {

struct ModelOptions {
  int threads = 0;  ///< 0 is the physical cores that the process may use
  int context = 0;  ///< tokens in a sequence; 0 is the model's own or what fits in memory, whichever is less
  int batch_rows = 1024;  ///< prompt rows in one forward pass; it changes speed and memory, never the result
  std::string device = "auto";
  ImageBudget image_limits;  ///< for every prompt; checked at load, when working memory is sized from them
  DownloadOptions download;
};

struct ModelInfo {
  std::string family;
  std::string device;  ///< such as "cpu (avx2, 8 threads)"
  int threads = 0;
  int context = 0;
  int trained_context = 0;
  int vocabulary_size = 0;
  int embedding_width = 0;
  Sampling sampling;  ///< what the makers recommend: greedy unless generation_config.json says otherwise
};

/// What a prompt costs with nothing cached.
struct PromptCost {
  int tokens = 0;
  int tiles = 0;
  /// Multiply-adds up to the first token, counted as two each: products, and attention over visible keys.
  double operations = 0;
  /// Weights and cache that the next token reads.
  double bytes_per_token = 0;
};

struct DeviceInfo {
  std::string name;
  std::string description;
};

struct MachineLimits {
  double int16_operations_per_second = 0;  ///< at the instructions' peak, a multiply-add counted as two
  double memory_bytes_per_second = 0;
};

}  // namespace fovea
