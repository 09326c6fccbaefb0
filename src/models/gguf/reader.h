#pragma once

#include "hub/model_source.h"
#include "models/checkpoint.h"
#include "models/gguf/layout.h"

namespace fovea::gguf {

/// Opens the files, and checks only that each is sound.
Pair open_pair(const GgufPaths& paths, const FileStore& files = {});

/// The folder that a text file and its projector stand for. Fails, saying why, unless they belong together.
Checkpoint read_pair(const GgufPaths& paths, const Pair& pair);

}  // namespace fovea::gguf
