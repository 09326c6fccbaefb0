#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "fovea/types/download.h"

namespace fovea {

struct ConvertOptions {
  std::string type = "f16";  ///< f16, bf16, q8_0 or q4_k_m
  int threads = 0;           ///< as in ModelOptions
  DownloadOptions download;  ///< its stop token also cancels the conversion
  std::function<void(const DownloadProgress&)> on_written;
  std::function<void(const std::string&)> on_warning;
  bool overwrites = false;  ///< replaces files that are there already
};

/// Writes a folder's or a Hub name's model as NAME-TYPE.gguf, and mmproj-NAME-TYPE.gguf if it reads images.
/// TYPE is in capitals, and a projector's is Q8_0 at the narrowest. Returns their paths.
/// Fails if either file exists, unless `overwrites` is set or the file is this same projector.
std::vector<std::filesystem::path> convert(const std::string& model, const std::filesystem::path& folder,
                                           const ConvertOptions& options = {});

}  // namespace fovea
