#pragma once

#include <string>
#include <vector>

#include "server/http/exchange.h"
#include "server/options.h"

namespace fovea::server {

/// Decides from a request's head whether it may reach the routes.
class AccessGuard {
 public:
  AccessGuard(AccessOptions options, bool is_on_tcp);

  /// Adds the CORS headers, notes the key and takes the prefix off the path. Returns false if it has answered
  /// a preflight, and throws ApiError to refuse.
  bool admit(Exchange& exchange) const;

 private:
  void check_host(const Request& request) const;
  void check_origin(Exchange& exchange) const;
  int key_of(const Request& request) const;

  AccessOptions options_;
  bool is_on_tcp_;
  std::vector<std::string> key_digests_;
};

}  // namespace fovea::server
