#include "checkpoint/model_folder.h"

#include "base/files.h"

namespace fovea {
namespace {

namespace fs = std::filesystem;

/// The key holds one template, or a list of named ones.
std::optional<std::string> default_template(const Config& config) {
  if (config.has_text("chat_template")) return config.get<std::string>("chat_template");
  for (const Config& named : config.sections("chat_template")) {
    if (named.get<std::string>("name") == "default") return named.get<std::string>("template");
  }
  return std::nullopt;
}

}  // namespace

ModelFolder ModelFolder::in_memory(fs::path path, std::map<std::string, Config> files,
                                   bool has_makers_template) {
  ModelFolder folder;
  folder.path_ = std::move(path);
  folder.is_on_disk_ = files.empty();
  folder.files_ = std::move(files);
  folder.has_makers_template_ = has_makers_template;
  return folder;
}

bool ModelFolder::has_on_disk(const std::string& file) const {
  return is_on_disk_ && is_file(path_ / file);
}

Config ModelFolder::config(const std::string& file) const {
  return files_.contains(file) ? files_.at(file) : Config::from_file(path_ / file);
}

Config ModelFolder::optional_config(const std::string& file) const {
  return files_.contains(file) || has_on_disk(file) ? config(file)
                                                    : Config::from_json("{}", (path_ / file).string());
}

std::optional<std::string> ModelFolder::chat_template() const {
  if (auto text = default_template(optional_config("chat_template.json"))) return text;
  if (has_on_disk("chat_template.jinja")) return read_unmarked(path_ / "chat_template.jinja");
  return default_template(optional_config("tokenizer_config.json"));
}

std::map<std::string, std::string> ModelFolder::special_tokens() const {
  std::map<std::string, std::string> tokens;
  // The first file wins; the second is an older place for the same settings.
  for (const char* file : {"tokenizer_config.json", "special_tokens_map.json"}) {
    const Config settings = optional_config(file);
    for (const std::string& key : settings.keys()) {
      if (!key.ends_with("_token")) continue;
      // Switches such as add_bos_token share the suffix and are neither of these.
      if (settings.has_text(key)) tokens.emplace(key, settings.get<std::string>(key));
      if (settings.has_section(key)) tokens.emplace(key, settings.section(key).get<std::string>("content"));
    }
  }
  return tokens;
}

}  // namespace fovea
