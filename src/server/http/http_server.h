#pragma once

#include <functional>
#include <memory>
#include <string>

#include "server/http/exchange.h"
#include "server/options.h"

namespace fovea::server {

/// Sees each request before its body is read, on the I/O thread, and so must not block. It may change the
/// request, set headers, reply, or throw ApiError. Unless it returns a handler, the request ends there.
using RequestFilter = std::function<Handler(Exchange&)>;

/// One thread does all reading and writing, and each request's handler gets another.
class HttpServer {
 public:
  /// Opens the port. Nothing is answered before `start`.
  explicit HttpServer(const HttpOptions& options);
  /// Cancels what still runs, and waits for it.
  ~HttpServer();

  /// http://ADDRESS:PORT, or unix:PATH.
  std::string address() const;
  bool is_on_tcp() const;
  bool is_on_network() const;

  /// The first SIGINT or SIGTERM calls `on_signal`, closes the port and lets running requests finish.
  /// The second cancels them.
  void start(RequestFilter filter, std::function<void(int signal)> on_signal);

  /// Returns when, after a signal, the last request has ended.
  void wait();

 private:
  class Listener;
  std::unique_ptr<Listener> listener_;
};

}  // namespace fovea::server
