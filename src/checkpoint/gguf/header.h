#pragma once

#include "checkpoint/gguf/file.h"
#include "checkpoint/stored_tensors.h"

namespace fovea::gguf {

/// The header of one file: a whole model, or one part of a split one.
struct FileHeader {
  Metadata metadata;
  StoredTensors tensors;
};

/// Fails unless every tensor has a supported type and bytes of its own inside the file.
FileHeader read_header(const StoredFile& file);

}  // namespace fovea::gguf
