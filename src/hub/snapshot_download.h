#pragma once

#include <filesystem>
#include <string>

#include "checkpoint/file_store.h"
#include "hub/cache.h"
#include "hub/client.h"

namespace fovea {

/// Downloads files of a revision's current commit into the cache. As a FileStore, it shows the disk as it
/// will be after the download, with only the headers of the files that are not there yet.
class SnapshotDownload final : public FileStore {
 public:
  /// Asks the Hub for the commit and its files.
  SnapshotDownload(const HubName& name, const HubCache& cache, const DownloadOptions& options);

  const HubListing& listing() const { return listing_; }
  bool is_listed(const std::string& file) const;
  std::filesystem::path snapshot() const { return cache_.snapshot(listing_.commit); }

  void fetch(const std::string& file);
  /// Otherwise records that the commit has no such file.
  void fetch_if_listed(const std::string& file);

  bool has(const std::filesystem::path& path) const override;
  StoredFile open(const std::filesystem::path& path) const override;

  /// Keeps the list of files, and makes the name stand for the commit. Until then, other programs keep seeing
  /// the previous snapshot.
  void finish() const;

 private:
  void download_blob(const RemoteFile& remote);

  std::string model_;
  const HubCache& cache_;
  const DownloadOptions& options_;
  mutable HubClient hub_;
  HubListing listing_;
};

}  // namespace fovea
