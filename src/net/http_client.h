#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "fovea/types/error.h"

namespace fovea {

enum class HttpMethod : std::uint8_t { get, head, post };

struct HttpResponse {
  int status = 0;
  std::string origin;                          ///< who answered, as SCHEME://HOST:PORT
  std::map<std::string, std::string> headers;  ///< names in lower case
  std::string body;                            ///< only its start, unless the request succeeded
  std::string redirect;                        ///< an absolute URL, or empty

  bool succeeded() const { return status / 100 == 2; }

  /// Empty if absent.
  std::string header(const std::string& name) const { return headers.contains(name) ? headers.at(name) : ""; }
};

struct HttpRequest {
  HttpMethod method = HttpMethod::get;
  std::string url;
  std::vector<std::string> headers;  ///< "Name: value"
  std::string_view body;
  std::string bearer_token;               ///< dropped at the first redirect to another scheme, host or port
  std::chrono::seconds stall_timeout{0};  ///< the longest silence; 0 for no limit
  std::chrono::seconds total_timeout{0};  ///< redirects included; 0 for no limit
  std::size_t max_bytes = 0;              ///< for HttpResponse::body
  bool decompresses = false;              ///< `max_bytes` then counts what comes out

  /// If set, is told the size of each piece of a successful response's body.
  std::function<void(std::size_t)> on_bytes;
  /// If set, takes a successful response's body piece by piece, in place of HttpResponse::body.
  std::function<void(const HttpResponse&, std::string_view)> on_data;
  /// If set, may end the request at a redirect.
  std::function<bool(const HttpResponse&)> should_follow;
  /// If set, is asked about each numeric address just before a socket to it is opened, and no proxy is used.
  /// A connection that the client already has is not asked about again.
  std::function<bool(const std::string& address)> may_connect;
};

/// The request got no complete response, and may succeed if it is retried.
class TransferError : public Error {
 public:
  TransferError(const std::string& message, bool could_connect) : Error(message), connected(could_connect) {}

  bool connected;
  std::chrono::seconds wait{0};  ///< how long the server asks the client to wait before it retries
};

/// Makes http and https requests, one at a time, reusing its connections.
class HttpClient {
 public:
  explicit HttpClient(std::stop_token stop);

  /// Returns a response of any status. Throws TransferError if none came, FetchRefused if `may_connect` left
  /// no address, and Cancelled as soon as `stop` is requested.
  HttpResponse send(const HttpRequest& request);

 private:
  std::stop_token stop_;
  std::shared_ptr<void> connections_;  ///< libcurl's multi handle
};

/// SCHEME://HOST:PORT. Fails unless `url` is an http or https URL.
std::string http_origin(const std::string& url);

/// Whether `host`, a name or an address, is the URL's. Fails as http_origin does.
bool has_host(const std::string& url, const std::string& host);

}  // namespace fovea
