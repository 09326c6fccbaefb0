#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "base/output_file.h"
#include "hub/name.h"

namespace fovea {

/// One repository's part of the cache that huggingface_hub defines:
///
///     models--OWNER--NAME/refs/REVISION          a commit id
///                         blobs/CHECKSUM         a file's contents
///                         snapshots/COMMIT/FILE  a relative link to a blob
///                         .no_exist/COMMIT/FILE  empty: the commit has no such file
///                         trees/COMMIT.json      the commit's files; only Python writes it
///                         fovea/COMMIT.json      their names, which only fovea writes
///     .locks/models--OWNER--NAME/CHECKSUM.lock
///
/// Callers have checked that commit ids, checksums and file names are plain names, which cannot lead out of a
/// folder.
class HubCache {
 public:
  HubCache(const std::filesystem::path& root, HubName name);

  /// The commit that the name's revision last stood for.
  std::optional<std::string> commit() const;
  void set_commit(const std::string& commit, const std::stop_token& stop) const;

  std::filesystem::path snapshot(const std::string& commit) const { return folder_ / "snapshots" / commit; }
  std::filesystem::path blob(const std::string& checksum) const { return folder_ / "blobs" / checksum; }
  std::filesystem::path partial_blob(const std::string& checksum) const {
    return blob(checksum + ".incomplete");
  }
  std::filesystem::path lock(const std::string& checksum) const { return locks_ / (checksum + ".lock"); }

  /// Makes a blob appear in a snapshot. The caller holds the blob's lock. Where there are no links, a blob
  /// that `is_new` moves there, and one that other snapshots may use is copied.
  void link(const std::string& commit, const std::string& file, const std::string& checksum,
            bool is_new) const;

  /// Makes the snapshot's folder, without which huggingface_hub takes the repository for damaged, and the tag
  /// that tells backup programs to skip the cache.
  void prepare(const std::string& commit) const;

  bool known_absent(const std::string& commit, const std::string& file) const;
  void mark_absent(const std::string& commit, const std::string& file) const;

  /// All the files that the commit has on the Hub, if a list was left.
  std::optional<std::vector<std::string>> listing(const std::string& commit) const;
  void set_listing(const std::string& commit, const std::vector<std::string>& files,
                   const std::stop_token& stop) const;

 private:
  std::filesystem::path own_listing(const std::string& commit) const {
    return folder_ / "fovea" / (commit + ".json");
  }
  void replace(const std::filesystem::path& path, std::string_view contents,
               const std::stop_token& stop) const;

  HubName name_;
  std::filesystem::path folder_;
  std::filesystem::path locks_;
};

// Writing and locking files in the cache. Folders are created as needed, and errors say how to move the
// cache.

inline constexpr std::string_view kCacheAdvice = "set HF_HOME to keep models elsewhere";

/// Without a `destination`, the file stays at `path`.
OutputFile open_cache_file(const std::filesystem::path& path, const std::filesystem::path& destination = {});

/// Takes an flock, which excludes other threads, other processes and huggingface_hub until the result is
/// destroyed. It calls `while_waiting` several times a second.
[[nodiscard]] OutputFile lock_cache_file(const std::filesystem::path& path, const std::stop_token& stop,
                                         const std::function<void()>& while_waiting = {});

}  // namespace fovea
