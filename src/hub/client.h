#pragma once

#include <functional>
#include <string>
#include <vector>

#include "hub/downloader.h"
#include "hub/name.h"
#include "hub/partial_blob.h"

namespace fovea {

struct HubListing {
  std::string commit;
  std::vector<std::string> files;  ///< unchecked: compare them with known names, but never make paths of them
};

/// A client of the Hub's API for one model. It retries transient failures.
/// The commit ids and checksums that it returns are plain hexadecimal.
class HubClient {
 public:
  HubClient(HubName name, const DownloadOptions& options);

  HubListing list();
  RemoteFile describe(const std::string& commit, const std::string& file);

  /// Appends the bytes that `blob` lacks.
  void download(PartialBlob& blob);

  /// Extends `bytes`, which are the start of the file, to `count` of them. They are not verified.
  void read_start(const RemoteFile& remote, std::uint64_t count, std::string& bytes);

 private:
  HttpRequest request_for(const std::string& commit, const std::string& file) const;

  /// Downloader::retry, with advice added to the last error.
  void retry(const std::function<void()>& attempt, const std::function<std::uint64_t()>& progress = {});

  /// Fails unless `response` is a success or a redirect. `file` is empty for the listing.
  void check(const HttpResponse& response, const std::string& file) const;

  HubName name_;
  std::string endpoint_;
  Downloader downloader_;
};

}  // namespace fovea
