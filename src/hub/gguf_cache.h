#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "hub/name.h"

namespace fovea {

/// One repository's GGUF files on this machine, whoever downloaded them. Besides the Hugging Face cache,
/// llama.cpp has its own folder, in that layout or in its older one:
///
///     OWNER_NAME_FILE                  a file, with _ for every slash
///     manifest=OWNER=NAME=QUANT.json   the files that QUANT stood for; `latest` is no quant
class GgufCache {
 public:
  explicit GgufCache(HubName name);

  /// The repository's files that are known to be here.
  std::vector<std::string> files() const;

  /// The model that the older llama.cpp was given for no quant, if it left a record.
  std::optional<std::string> default_model() const;

  /// Where the first of a file's `parts` is, if they are all in one place.
  std::optional<std::filesystem::path> find(const std::vector<std::string>& parts) const;
  std::optional<std::filesystem::path> find_in_llama_folder(const std::vector<std::string>& parts) const;

 private:
  std::string manifest_prefix() const;
  std::filesystem::path flat_path(const std::string& file) const;

  HubName name_;
  // Each is empty if there is none.
  std::filesystem::path snapshot_;
  std::filesystem::path llama_snapshot_;
  std::filesystem::path flat_folder_;  ///< it holds no revision but main
};

}  // namespace fovea
