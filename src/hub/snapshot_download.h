#pragma once

#include <filesystem>
#include <string>

#include "checkpoint/file_store.h"
#include "hub/cache.h"
#include "hub/client.h"

namespace fovea {

/// Brings files of the commit that a name stands for now into the cache.
class SnapshotDownload {
 public:
  /// Asks the Hub for the commit and its files.
  SnapshotDownload(const HubName& name, const HubCache& cache, const DownloadOptions& options);

  const HubListing& listing() const { return listing_; }
  bool is_listed(const std::string& file) const;
  std::filesystem::path snapshot() const { return cache_.snapshot(listing_.commit); }

  void fetch(const std::string& file);
  /// Otherwise records that the commit has no such file.
  void fetch_if_listed(const std::string& file);

  /// Downloads only as much of the file as is asked for, and keeps none of it.
  StoredFile preview(const std::string& file);

  /// Keeps the list of files, and makes the name stand for the commit. Until then, other programs keep seeing
  /// the previous snapshot.
  void finish() const;

 private:
  void download_blob(const RemoteFile& remote);

  std::string model_;
  const HubCache& cache_;
  const DownloadOptions& options_;
  HubClient hub_;
  HubListing listing_;
};

/// The disk as it will be after a download. Of the files that are not there yet, it has only the headers.
class SnapshotHeaders final : public FileStore {
 public:
  explicit SnapshotHeaders(SnapshotDownload& download) : download_(download) {}

  bool has(const std::filesystem::path& path) const override;
  StoredFile open(const std::filesystem::path& path) const override;

 private:
  std::string name_of(const std::filesystem::path& path) const;

  SnapshotDownload& download_;
};

}  // namespace fovea
