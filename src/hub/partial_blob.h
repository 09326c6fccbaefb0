#pragma once

#include <filesystem>
#include <string_view>

#include "base/hash.h"
#include "fovea/types/download.h"
#include "hub/output_file.h"
#include "hub/remote_file.h"

namespace fovea {

/// A download in progress: its file, which outlives an interruption, and the checksum of its bytes so far.
class PartialBlob {
 public:
  /// Carries on from what `path` holds. Fails if the rest will not fit on the disk. The caller holds the
  /// lock.
  PartialBlob(const std::filesystem::path& path, RemoteFile remote, const DownloadOptions& options);

  const RemoteFile& remote() const { return remote_; }
  std::uint64_t size() const { return size_; }

  void append(std::string_view bytes);
  void restart();

  /// Moves the file to `destination` if its checksum is right. If not, empties it and returns false.
  bool finish(const std::filesystem::path& destination);

 private:
  void start_checksum();
  void read_earlier_bytes(const std::filesystem::path& path);

  RemoteFile remote_;
  const DownloadOptions& options_;
  OutputFile file_;
  Hasher hasher_;
  std::uint64_t size_ = 0;
};

/// Reports unfinished work only, so that the report with every byte done comes once, when the file is in
/// place.
void report_partial_progress(const DownloadOptions& options, const RemoteFile& remote,
                             std::uint64_t done_bytes);

}  // namespace fovea
