#pragma once

#include "models/gguf/layout.h"

namespace fovea::gguf {

/// A pair's tensors under a folder's names and conventions. `config` is the config.json that it stands for.
/// Fails if the text file has a tensor that the layout does not know.
std::shared_ptr<const Weights> pair_weights(const Pair& pair, ModelLayout layout, Config config);

}  // namespace fovea::gguf
