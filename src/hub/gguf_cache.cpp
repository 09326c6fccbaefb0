#include "hub/gguf_cache.h"

#include <algorithm>
#include <utility>

#include "base/files.h"
#include "base/strings.h"
#include "checkpoint/config.h"
#include "fovea/types/error.h"
#include "hub/cache.h"
#include "hub/environment.h"

namespace fovea {
namespace {

namespace fs = std::filesystem;

fs::path current_snapshot(const fs::path& root, const HubName& name) {
  const HubCache cache(root, name);
  const std::optional<std::string> commit = cache.commit();
  return commit ? cache.snapshot(*commit) : fs::path();
}

bool holds(const fs::path& snapshot, const std::vector<std::string>& files) {
  return !snapshot.empty() &&
         std::ranges::all_of(files, [&](const std::string& file) { return is_file(snapshot / file); });
}

void add_files_under(const fs::path& folder, std::vector<std::string>& files) {
  std::error_code error;
  for (fs::recursive_directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    if (is_file(entry->path())) files.push_back(entry->path().lexically_relative(folder).string());
  }
}

std::optional<std::string> file_in_manifest(const fs::path& manifest, const char* key) {
  try {
    return Config::from_file(manifest).section(key).get<std::string>("rfilename");
  } catch (const Error&) {
    return std::nullopt;  // another program's record, and only a hint
  }
}

}  // namespace

GgufCache::GgufCache(HubName name) : name_(std::move(name)) {
  const fs::path llama_folder = hub_environment::llama_cache_folder();
  snapshot_ = current_snapshot(hub_environment::cache_folder(), name_);
  if (llama_folder.empty()) return;
  if (llama_folder != hub_environment::cache_folder())
    llama_snapshot_ = current_snapshot(llama_folder, name_);
  if (name_.revision == "main") flat_folder_ = llama_folder;
}

std::vector<std::string> GgufCache::files() const {
  std::vector<std::string> files;
  for (const fs::path& snapshot : {snapshot_, llama_snapshot_}) add_files_under(snapshot, files);
  // A flat name alone does not tell where the repository's name ends and the file's begins.
  for (const std::string& entry : file_names(flat_folder_)) {
    if (!entry.starts_with(manifest_prefix())) continue;
    for (const char* key : {"ggufFile", "mmprojFile"}) {
      const std::optional<std::string> file = file_in_manifest(flat_folder_ / entry, key);
      if (file && is_file(flat_path(*file))) files.push_back(*file);
    }
  }
  return files;
}

std::optional<std::string> GgufCache::default_model() const {
  if (flat_folder_.empty()) return std::nullopt;
  return file_in_manifest(flat_folder_ / (manifest_prefix() + "latest.json"), "ggufFile");
}

std::optional<fs::path> GgufCache::find(const std::vector<std::string>& parts) const {
  return holds(snapshot_, parts) ? snapshot_ / parts.front() : find_in_llama_folder(parts);
}

std::optional<fs::path> GgufCache::find_in_llama_folder(const std::vector<std::string>& parts) const {
  if (holds(llama_snapshot_, parts)) return llama_snapshot_ / parts.front();
  if (!flat_folder_.empty() &&
      std::ranges::all_of(parts, [&](const std::string& part) { return is_file(flat_path(part)); })) {
    return flat_path(parts.front());
  }
  return std::nullopt;
}

std::string GgufCache::manifest_prefix() const {
  return "manifest=" + replaced(name_.repository, "/", "=") + '=';
}

fs::path GgufCache::flat_path(const std::string& file) const {
  return flat_folder_ / replaced(name_.repository + '/' + file, "/", "_");
}

}  // namespace fovea
