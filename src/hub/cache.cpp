#include "hub/cache.h"

#include <fstream>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/files.h"
#include "checkpoint/config.h"
#include "hub/environment.h"

namespace fovea {

namespace fs = std::filesystem;

namespace {

/// As on FAT, and on many network drives.
bool lacks_links(std::error_code error) {
  return error == std::errc::operation_not_permitted || error == std::errc::operation_not_supported ||
         error == std::errc::function_not_supported;
}

}  // namespace

HubCache::HubCache(const fs::path& root, HubName name) : name_(std::move(name)) {
  std::string folder = "models--" + name_.repository;
  folder.replace(folder.find('/'), 1, "--");
  folder_ = root / folder;
  locks_ = root / ".locks" / folder;
}

std::optional<std::string> HubCache::commit() const {
  if (is_sha1(name_.revision)) return name_.revision;
  const std::string stored = read_trimmed(folder_ / "refs" / name_.revision);
  return is_sha1(stored) ? std::optional(stored) : std::nullopt;
}

void HubCache::set_commit(const std::string& commit, const std::stop_token& stop) const {
  if (is_sha1(name_.revision) || this->commit() == commit) return;
  replace(folder_ / "refs" / name_.revision, commit, stop);
}

void HubCache::replace(const fs::path& path, std::string_view contents, const std::stop_token& stop) const {
  const OutputFile guard = lock_cache_file(lock("refs"), stop);
  // Not in refs/, where Python would take a leftover for a branch.
  OutputFile file = open_cache_file(partial_blob("refs"), path);
  file.clear();
  file.append(contents);
  file.publish();
}

void HubCache::link(const std::string& commit, const std::string& file, const std::string& checksum,
                    bool is_new) const {
  const fs::path path = snapshot(commit) / file;
  if (is_file(path)) return;
  std::error_code error;
  fs::create_directories(path.parent_path(), error);
  if (!error) fs::remove(path, error);  // a link whose blob was deleted
  if (error) fail_to_write(path, error, kCacheAdvice);
  if (!hub_environment::avoids_links()) {
    fs::create_symlink(blob(checksum).lexically_relative(path.parent_path()), path, error);
    // Python makes some of its links without the lock.
    if (!error || is_file(path)) return;
    if (!lacks_links(error)) fail_to_write(path, error, kCacheAdvice);
  }
  if (is_new) return open_cache_file(blob(checksum), path).publish();
  fs::copy_file(blob(checksum), partial_blob(checksum), fs::copy_options::overwrite_existing, error);
  if (error) fail_to_write(path, error, kCacheAdvice);
  open_cache_file(partial_blob(checksum), path).publish();
}

void HubCache::prepare(const std::string& commit) const {
  std::error_code ignored;  // the download reports any error
  fs::create_directories(snapshot(commit), ignored);
  const fs::path tag = folder_.parent_path() / "CACHEDIR.TAG";
  if (!is_file(tag)) std::ofstream(tag) << "Signature: 8a477f597d28d172789f06886806bc55\n";
}

bool HubCache::known_absent(const std::string& commit, const std::string& file) const {
  return is_file(folder_ / ".no_exist" / commit / file);
}

void HubCache::mark_absent(const std::string& commit, const std::string& file) const {
  if (!known_absent(commit, file)) open_cache_file(folder_ / ".no_exist" / commit / file);
}

std::optional<std::vector<std::string>> HubCache::listing(const std::string& commit) const {
  try {
    if (is_file(own_listing(commit))) return Config::from_file(own_listing(commit)).keys();
    const Config tree = Config::from_file(folder_ / "trees" / (commit + ".json"));
    if (tree.get<int>("format_version") == 1) return tree.section("files").keys();
  } catch (const Error&) {
    // The list is only a hint. It is often absent, and readable by its owner alone.
  }
  return std::nullopt;
}

void HubCache::set_listing(const std::string& commit, const std::vector<std::string>& files,
                           const std::stop_token& stop) const {
  nlohmann::json names = nlohmann::json::object();
  for (const std::string& file : files) names[file] = true;
  replace(own_listing(commit), names.dump(), stop);
}

}  // namespace fovea
