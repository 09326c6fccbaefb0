#pragma once

#include <filesystem>
#include <string>

#include "checkpoint/model_folder.h"
#include "fovea/types/model_info.h"

namespace fovea {

struct GgufPaths {
  std::filesystem::path model;        ///< of a split file, the first part
  std::filesystem::path projector;    ///< empty if there is none
  bool is_projector_guessed = false;  ///< it merely lies in the model's folder
};

/// The GGUF files that `name` and the options' `projector`, `finds_projector` and `hub_file` stand for,
/// downloaded if need be; nothing if `name` is a folder of safetensors, here or on the Hub.
std::optional<GgufPaths> find_gguf(const std::string& name, const ModelOptions& options,
                                   const DownloadCheck& check = {});

}  // namespace fovea
