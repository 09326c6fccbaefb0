#pragma once

#include <string>

#include "fovea/types/download.h"
#include "hub/environment.h"
#include "net/http_client.h"

namespace fovea {

/// Sends requests with the user's Hugging Face token. The Hub refuses an expired one even for a public model,
/// so once it has, they go without.
class HubLogin {
 public:
  HubLogin(hub_environment::Token token, const DownloadOptions& options)
      : token_(std::move(token)), options_(options) {}

  HttpResponse send(HttpClient& http, HttpRequest request);

  /// What the Hub said of the token, and what to do about it. Empty unless it refused the token.
  const std::string& refusal() const { return refusal_; }

  /// How to get access to a gated or private model.
  std::string advice() const;

 private:
  hub_environment::Token token_;
  const DownloadOptions& options_;
  std::string refusal_;
};

}  // namespace fovea
