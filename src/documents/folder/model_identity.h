#pragma once

#include <string>

#include "fovea/types/model_info.h"

namespace fovea::documents {

/// Text that differs between models that may read a page differently, and is the same wherever their files
/// lie.
struct ModelIdentity {
  std::string model;
  std::string arithmetic;  ///< apart, since pages of layout 1 were saved without it
};

/// It takes samples of large files, so it is quick. The arguments are those of Model::load.
ModelIdentity model_identity(const std::string& name, const ModelOptions& options);

}  // namespace fovea::documents
