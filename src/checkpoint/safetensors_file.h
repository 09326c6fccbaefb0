#pragma once

#include <map>
#include <memory>
#include <string>

#include "checkpoint/weights.h"

namespace fovea {

struct StoredTensor {
  std::string type;  ///< as the file spells it: BF16, I64, ...
  Shape shape;
  const std::byte* data = nullptr;
  std::shared_ptr<const MappedFile> file;
};

using StoredTensors = std::map<std::string, StoredTensor>;

/// Reads the header of one .safetensors file. Fails unless its tensors have the sizes that their shapes and
/// types imply and cover the rest of the file exactly.
StoredTensors read_safetensors_file(const StoredFile& file);

}  // namespace fovea
