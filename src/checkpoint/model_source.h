#pragma once

#include <filesystem>
#include <string>

#include "checkpoint/model_folder.h"
#include "fovea/types/model_info.h"

namespace fovea {

struct GgufPaths {
  std::filesystem::path model;      ///< of a split file, the first part
  std::filesystem::path projector;  ///< empty if there is none
};

/// The GGUF files that `name` and the options' `projector`, `finds_projector` and `hub_file` stand for,
/// downloaded if need be; nothing if `name` is a folder of safetensors, here or on the Hub.
std::optional<GgufPaths> find_gguf(const std::string& name, const ModelOptions& options);

}  // namespace fovea
