#pragma once

#include "checkpoint/gguf/file.h"

namespace fovea::gguf {

struct Tensor {
  DataType type;
  Shape shape;  ///< outermost first
  const std::byte* data = nullptr;
  std::shared_ptr<const MappedFile> file;
};

/// One file on disk: a whole model, or one part of a split one.
struct Part {
  Metadata metadata;
  std::map<std::string, Tensor> tensors;
};

/// Reads a header. Fails unless every tensor has a supported type and bytes of its own inside the file.
Part read_part(const StoredFile& file);

}  // namespace fovea::gguf
