#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "hub/model_source.h"

namespace fovea {

/// A model as the names of its files show it. None of them has been opened.
struct StoredModel {
  std::string name;
  std::filesystem::path folder;   ///< of safetensors
  std::optional<GgufPaths> gguf;  ///< in place of a folder
  bool is_complete = true;        ///< false for a download that was not finished
};

/// In the Hugging Face cache and in llama.cpp's.
std::vector<StoredModel> cached_models();

/// In a folder, and up to two levels below it, as in OWNER/NAME/FILE.
std::vector<StoredModel> models_in(const std::filesystem::path& folder);

}  // namespace fovea
