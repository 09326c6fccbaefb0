#pragma once

#include <string_view>

#include "base/hash.h"
#include "fovea/types/download.h"
#include "hub/cache.h"

namespace fovea {

/// What the Hub says of one file of one commit.
struct RemoteFile {
  std::string commit;
  std::string name;
  std::string checksum;  ///< the SHA-256 of a Git LFS file, or git's SHA-1 of any other
  std::uint64_t size = 0;
};

/// A download in progress: its file, which outlives an interruption, and the checksum of its bytes so far.
class PartialBlob {
 public:
  /// Resumes from what `file` holds. Fails if the rest will not fit on the disk. The caller holds the lock.
  PartialBlob(OutputFile file, RemoteFile remote, const DownloadOptions& options);

  const RemoteFile& remote() const { return remote_; }
  std::uint64_t size() const { return file_.size(); }

  void append(std::string_view bytes);
  void restart();

  /// Publishes the file if its checksum is right. If not, empties it and returns false.
  bool finish();

 private:
  void start_checksum();
  void hash_earlier_bytes();

  RemoteFile remote_;
  const DownloadOptions& options_;
  OutputFile file_;
  Hasher hasher_;
};

/// Reports unfinished work only, so that the report with every byte done comes once, when the file is in
/// place.
void report_partial_progress(const DownloadOptions& options, const RemoteFile& remote,
                             std::uint64_t done_bytes);

}  // namespace fovea
