#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "fovea/types/download.h"
#include "hub/model_source.h"
#include "hub/name.h"

namespace fovea {

/// The model's snapshot folder in the cache. The Hub is asked only if some of `files` are not there.
std::filesystem::path pull(const HubName& name, ModelFiles files, const DownloadOptions& options,
                           const DownloadCheck& check);

struct GgufRequest {
  HubName name;
  std::string quant;  ///< may be empty
  std::string file;   ///< if given, it overrides `quant`
  bool wants_projector = true;

  bool names_a_file() const { return !quant.empty() || !file.empty(); }
};

/// The files that llama.cpp would take from a repository. The Hub is asked only if the caches lack them or
/// leave the choice in doubt. Nothing if the request names no file and the repository holds no GGUF model.
std::optional<GgufPaths> pull_gguf(const GgufRequest& request, const DownloadOptions& options,
                                   const DownloadCheck& check);

/// The files of a repository that are in the Hugging Face cache or in llama.cpp's.
std::vector<std::string> cached_files(const HubName& name);

/// The cached copy of the GGUF file at an http(s) URL, which is downloaded only if there is none.
std::filesystem::path download_gguf(const std::string& url, const DownloadOptions& options);

}  // namespace fovea
