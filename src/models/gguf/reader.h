#pragma once

#include "checkpoint/model_source.h"
#include "models/checkpoint.h"

namespace fovea::gguf {

/// The folder that a text file and its projector stand for. Fails, saying why, unless they belong together.
Checkpoint read_pair(const GgufPaths& paths);

}  // namespace fovea::gguf
