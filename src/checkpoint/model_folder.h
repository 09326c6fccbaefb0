#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "checkpoint/config.h"

namespace fovea {

/// A checkpoint's folder in the Hugging Face layout.
class ModelFolder {
 public:
  static ModelFolder on_disk(std::filesystem::path path) { return in_memory(std::move(path), {}, true); }

  /// The settings files that a single file at `path` stands for, by name.
  static ModelFolder in_memory(std::filesystem::path path, std::map<std::string, Config> files,
                               bool has_makers_template);

  const std::filesystem::path& path() const { return path_; }

  /// False if the chat template may not be the original, as in a third party's GGUF file. Such a template may
  /// be wrong, or may leave BOS to the engine.
  bool has_makers_template() const { return has_makers_template_; }

  bool has_on_disk(const std::string& file) const;

  Config config(const std::string& file) const;
  /// From now on config(file) gives these settings.
  void replace_config(const std::string& file, Config settings) { files_[file] = std::move(settings); }
  /// Empty if the file is absent.
  Config optional_config(const std::string& file) const;

  /// From chat_template.json, else chat_template.jinja, else tokenizer_config.json.
  std::optional<std::string> chat_template() const;

  /// bos_token, eos_token and the like, from tokenizer_config.json and special_tokens_map.json.
  std::map<std::string, std::string> special_tokens() const;

 private:
  std::filesystem::path path_;
  std::map<std::string, Config> files_;  ///< in place of any on disk
  bool is_on_disk_ = true;
  bool has_makers_template_ = true;
};

}  // namespace fovea
