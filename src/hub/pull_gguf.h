#pragma once

#include <optional>
#include <string>

#include "hub/model_source.h"
#include "hub/name.h"

namespace fovea {

struct GgufRequest {
  HubName name;
  std::string quant;  ///< may be empty
  std::string file;   ///< if given, it decides
  bool wants_projector = true;

  bool names_a_file() const { return !quant.empty() || !file.empty(); }
};

/// The files that llama.cpp would take from a repository. The Hub is asked only if the caches lack them or
/// leave the choice in doubt. Nothing if the request names no file and the repository is no GGUF one.
std::optional<GgufPaths> pull_gguf(const GgufRequest& request, const DownloadOptions& options,
                                   const DownloadCheck& check);

}  // namespace fovea
