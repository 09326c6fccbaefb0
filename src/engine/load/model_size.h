#pragma once

// What each part of a model takes of a device's memory, learnt from the files' headers.

#include <vector>

#include "models/checkpoint.h"

namespace fovea {

/// In bytes.
struct WeightSize {
  double on_gpu = 0;
  double on_cpu = 0;
  double widened = 0;  ///< the largest unquantised matrix, in float32
};

struct LayerSize {
  WeightSize dense;  ///< all but the experts
  WeightSize experts;
  double active_share = 0;  ///< of the experts, for each token
  StateSpec state;
};

struct ModelSize {
  std::vector<LayerSize> layers;  ///< the last is the output layer
  WeightSize tower;
  double embedding_bytes = 0;  ///< these stay in the host's memory
  int trained_context = 0;

  // Estimates of a GPU's working memory.
  double pass_bytes = 0;         ///< for a batch of the decoder
  double tower_pass_bytes = 0;   ///< for the largest image, with the tile cache
  double image_token_bytes = 0;  ///< for each token of a context that is full of images
};

/// Reads no weight. `weights` are the checkpoint's, after any quantisation.
ModelSize measure_model(const Checkpoint& checkpoint, const Weights& weights, const ModelOptions& options,
                        const WeightDeltas* deltas = nullptr);

}  // namespace fovea
