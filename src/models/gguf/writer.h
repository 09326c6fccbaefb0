#pragma once

#include "models/gguf/type_mix.h"

namespace fovea::gguf {

/// What gguf::write takes. The tensors' values are read from the checkpoint when they are asked for.
struct PlannedFile {
  Metadata metadata;
  std::vector<OutputTensor> tensors;
};

struct PlannedPair {
  PlannedFile text;
  std::optional<PlannedFile> projector;
  std::string warning;  ///< for the user; may be empty
  std::shared_ptr<const Weights>
      source;  ///< the files are sound only if it is unchanged once they are written
};

/// Fails on a checkpoint that fovea could not run. `name` becomes `general.name`.
PlannedPair plan_pair(Checkpoint checkpoint, const std::string& name, FileType file_type);

}  // namespace fovea::gguf
