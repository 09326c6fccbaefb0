#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <stop_token>
#include <string>

namespace fovea::server {

using Fields = std::map<std::string, std::string>;

struct Request {
  std::string method;  ///< HEAD arrives as GET
  std::string path;    ///< without the query
  Fields query;
  Fields headers;  ///< names in lower case
  std::string body;

  /// Empty if absent.
  std::string header(const std::string& name) const { return headers.contains(name) ? headers.at(name) : ""; }
};

/// One request and the way back to its client. A handler replies once, whole or as a stream that ends when
/// the handler returns.
class Exchange {
 public:
  virtual ~Exchange() = default;

  virtual Request& request() = 0;

  /// A stop is requested as soon as the client leaves, or stops reading for too long.
  virtual std::stop_token stop() const = 0;

  /// Counts bytes that the handler has fetched as part of the body. Throws a 429 if there is no room.
  virtual void hold_bytes(std::size_t count) = 0;

  /// For the reply, which must not have begun.
  virtual void set_header(const std::string& name, const std::string& value) = 0;

  virtual void reply(int status, const std::string& content_type, std::string body) = 0;

  /// Sends status 200 for server-sent events, and then a comment after each `ping` of silence (0 for never).
  virtual void begin_events(std::chrono::seconds ping) = 0;
  /// Queues whole events. It waits only if the client is far behind.
  virtual void write(std::string bytes) = 0;
};

/// Runs on a thread of its own, and may block.
using Handler = std::function<void(Exchange&)>;

}  // namespace fovea::server
