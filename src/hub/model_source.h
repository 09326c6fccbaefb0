#pragma once

// This folder turns a model's name into files on disk. pull.h decides which files are needed,
// SnapshotDownload fetches them through HubClient and Downloader, and HubCache stores them as huggingface_hub
// does.

#include <filesystem>
#include <string>

#include "checkpoint/file_store.h"
#include "checkpoint/model_folder.h"
#include "fovea/types/model_info.h"

namespace fovea {

enum class ModelFiles : std::uint8_t {
  configuration,  ///< config.json and the processor's settings
  all,            ///< also the tokenizer, chat template, generation settings and weights
};

/// `model` is a local folder, or a Hub name (OWNER/NAME[@REVISION]) whose missing `files` are downloaded.
/// Files that are in the cache already are used without touching the network.
ModelFolder find_folder(const std::string& model, ModelFiles files, const DownloadOptions& options = {},
                        const DownloadCheck& check = {});

struct GgufPaths {
  std::filesystem::path model;        ///< of a split file, the first part
  std::filesystem::path projector;    ///< empty if there is none
  bool is_projector_guessed = false;  ///< it was found in the model's folder, not named
};

/// The GGUF files that `name` and the options' `projector`, `finds_projector` and `hub_file` stand for,
/// downloaded if need be; nothing if `name` is a folder of safetensors, here or on the Hub.
std::optional<GgufPaths> find_gguf(const std::string& name, const ModelOptions& options,
                                   const DownloadCheck& check = {});

}  // namespace fovea
