#include "checkpoint/hub/cache.h"

#include "base/error.h"
#include "checkpoint/config.h"
#include "checkpoint/files.h"
#include "checkpoint/hub/file_lock.h"
#include "checkpoint/hub/output_file.h"

namespace fovea {

namespace fs = std::filesystem;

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
  const FileLock guard(lock("refs"), stop);
  // Not in refs/, where Python would take a leftover for a branch.
  OutputFile file(partial_blob("refs"));
  file.clear();
  file.append(commit);
  file.rename_to(folder_ / "refs" / name_.revision);
}

void HubCache::link(const std::string& commit, const std::string& file, const std::string& checksum) const {
  const fs::path path = snapshot(commit) / file;
  if (is_file(path)) return;
  std::error_code error;
  fs::create_directories(path.parent_path(), error);
  if (!error) fs::remove(path, error);  // a link whose blob was deleted
  if (!error) fs::create_symlink(fs::path("../../blobs") / checksum, path, error);
  // Python makes some of its links without the lock.
  if (error && !is_file(path)) fail_to_write(path, error);
}

bool HubCache::known_absent(const std::string& commit, const std::string& file) const {
  return is_file(folder_ / ".no_exist" / commit / file);
}

void HubCache::mark_absent(const std::string& commit, const std::string& file) const {
  if (known_absent(commit, file)) return;
  const OutputFile marker(folder_ / ".no_exist" / commit / file);
}

std::optional<std::vector<std::string>> HubCache::listing(const std::string& commit) const {
  try {
    const Config tree = Config::from_file(folder_ / "trees" / (commit + ".json"));
    if (tree.get<int>("format_version") == 1) return tree.section("files").keys();
  } catch (const Error&) {
    // The list is only a hint. It is often absent, and readable by its owner alone.
  }
  return std::nullopt;
}

}  // namespace fovea
