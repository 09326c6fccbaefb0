#pragma once

#include <filesystem>
#include <string>

#include "fovea/types/download.h"

namespace fovea {

/// The cached copy of the GGUF file at an http(s) URL, which is downloaded only if there is none.
std::filesystem::path download_gguf(const std::string& url, const DownloadOptions& options);

}  // namespace fovea
