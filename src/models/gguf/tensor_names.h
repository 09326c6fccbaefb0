#pragma once

// Looks tensors up in a layout's tables.

#include "models/gguf/layout.h"

namespace fovea::gguf {

/// Where a folder's tensor lies in a pair.
struct Placement {
  bool in_projector = false;
  Change change = Change::none;
  Storage storage = Storage::any;
  std::vector<std::string> names;  ///< several if the change splits it
};

/// `config` is config.json.
std::optional<Placement> place_tensor(const ModelLayout& layout, const Config& config, std::string_view name);

/// The folder's name for a stored tensor. A split one is known by its first part.
std::optional<std::string> folder_name(const FileLayout& layout, const Config& config,
                                       std::string_view stored);

/// The number in a stored name that begins with "blk.", or -1.
int decoder_layer(std::string_view stored);

}  // namespace fovea::gguf
