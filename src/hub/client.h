#pragma once

#include <functional>
#include <string>
#include <vector>

#include "hub/login.h"
#include "hub/name.h"
#include "hub/partial_blob.h"
#include "hub/remote_file.h"
#include "net/http_client.h"

namespace fovea {

struct HubListing {
  std::string commit;
  std::vector<std::string> files;  ///< unchecked: compare them with known names, but never make paths of them
};

/// Speaks the Hub's protocol about one model, and tries again after failures that may pass.
/// The commit ids and checksums that it returns are plain hexadecimal.
class HubClient {
 public:
  HubClient(HubName name, const DownloadOptions& options);

  HubListing list();
  RemoteFile describe(const std::string& commit, const std::string& file);

  /// Appends the bytes that `blob` lacks.
  void download(PartialBlob& blob);

  /// Extends `bytes`, which are the start of the file, to `count` of them. No checksum vouches for them.
  void read_start(const RemoteFile& remote, std::uint64_t count, std::string& bytes);

 private:
  HttpRequest request_for(const std::string& path) const;
  HttpRequest request_for(const std::string& commit, const std::string& file) const;
  void download_once(PartialBlob& blob);

  /// `attempt` throws TransferError to be called again. While `progress` keeps rising, failures do not count.
  void retry(const std::function<void()>& attempt, const std::function<std::uint64_t()>& progress = {});

  /// Fails unless `response` is a success or a redirect. `file` is empty for the listing.
  void check(const HttpResponse& response, const std::string& file);

  HubName name_;
  std::string endpoint_;
  const DownloadOptions& options_;
  HubLogin login_;
  HttpClient http_;
  bool hub_answered_ = false;
};

}  // namespace fovea
