#pragma once

#include <chrono>
#include <filesystem>
#include <string>

#include "fovea/types/download.h"

namespace fovea {

struct HubToken {
  std::string value;
  std::string source;  ///< the variable's name or the file's path, for messages
};

}  // namespace fovea

/// The settings that huggingface_hub and llama.cpp take from the environment, with the same meanings.
/// A field of DownloadOptions that is set comes first.
namespace fovea::hub_environment {

/// HF_HUB_CACHE, else hub/ in HF_HOME, which defaults to huggingface/ in XDG_CACHE_HOME or ~/.cache.
std::filesystem::path cache_folder();

/// HF_ASSETS_CACHE, else assets/ in HF_HOME: where libraries keep what does not come from the Hub.
std::filesystem::path assets_folder();

/// LLAMA_CACHE, else llama.cpp/ in the user's cache folder. Empty if nothing says where it is.
std::filesystem::path llama_cache_folder();

/// HF_ENDPOINT or the public Hub, with no final slash.
std::string endpoint(const DownloadOptions& options);

/// HF_TOKEN or its older name, else the file that `hf auth login` writes, else empty.
/// HF_HUB_DISABLE_IMPLICIT_TOKEN leaves the file unread.
HubToken token(const DownloadOptions& options);

/// HF_HUB_OFFLINE, else TRANSFORMERS_OFFLINE.
bool offline(const DownloadOptions& options);

/// HF_HUB_DISABLE_SYMLINKS.
bool avoids_links();

/// HF_HUB_DOWNLOAD_TIMEOUT: how long the Hub may stay silent before a request is tried again.
std::chrono::seconds stall_timeout();

}  // namespace fovea::hub_environment
