#pragma once

#include <filesystem>

#include "hub/model_source.h"
#include "hub/name.h"

namespace fovea {

/// The model's snapshot folder in the cache. The Hub is asked only if some of `files` are not there.
std::filesystem::path pull(const HubName& name, ModelFiles files, const DownloadOptions& options,
                           const DownloadCheck& check);

}  // namespace fovea
