#pragma once

#include "checkpoint/file_store.h"

namespace fovea {

/// Fails if the settings, the tokenizer or the headers of a folder or a GGUF pair show that fovea cannot run
/// it. It is a DownloadCheck. Damage to a header is left for the checksum or the load to find.
void require_supported(const std::filesystem::path& model, const std::filesystem::path& projector,
                       const FileStore& files);

}  // namespace fovea
