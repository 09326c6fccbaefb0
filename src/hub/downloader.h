#pragma once

#include <cstdint>
#include <functional>

#include "hub/environment.h"
#include "net/http_client.h"

namespace fovea {

/// Receives a file in pieces.
struct DownloadSink {
  std::uint64_t offset = 0;  ///< the bytes that it has already
  /// Called before the first piece. Unless `resumes`, the pieces do not start at `offset`.
  std::function<void(const HttpResponse& response, bool resumes)> start;
  std::function<void(std::string_view piece)> append;
};

/// The HTTP side of a download, from the Hub or from a URL: the user's token, ranges and retries.
class Downloader {
 public:
  Downloader(HubToken token, const DownloadOptions& options)
      : token_(std::move(token)), options_(options), http_(options.stop) {}

  /// Throws TransferError for a transient status. The Hub rejects an expired token even for a public model,
  /// so after one rejection requests go without it.
  HttpResponse send(HttpRequest request);

  /// Asks for the bytes from the sink's offset up to `end`, or to the end of the file if that is 0.
  HttpResponse resume(HttpRequest request, const DownloadSink& sink, std::uint64_t end = 0);

  /// Calls `attempt` again, with exponential backoff, while it throws TransferError, and rethrows the last
  /// one. Failures do not count as long as `progress` keeps rising.
  void retry(const std::function<void()>& attempt, const std::function<std::uint64_t()>& progress);

  /// Whether no connection has ever been made. Such an error is not retried.
  bool is_unreachable(const TransferError& error) const { return !has_answered_ && !error.connected; }

  const HubToken& token() const { return token_; }

  /// The Hub's reason for rejecting the token, with advice. Empty unless it did.
  const std::string& token_refusal() const { return token_refusal_; }

 private:
  HubToken token_;
  const DownloadOptions& options_;
  HttpClient http_;
  std::string token_refusal_;
  bool has_answered_ = false;
};

}  // namespace fovea
