#pragma once

#include <filesystem>
#include <string>

#include "checkpoint/gguf/file.h"
#include "fovea/types/download.h"

namespace fovea {

/// The PEFT folder or the GGUF file that an Adapter::source stands for, downloaded if need be.
std::filesystem::path find_adapter(const std::string& source, const DownloadOptions& options);

/// Fails unless the file is a LoRA adapter.
gguf::File open_gguf_adapter(const std::filesystem::path& path, const FileStore& files = {});

}  // namespace fovea
