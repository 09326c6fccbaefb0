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
  int key = 0;  ///< which of the server's API keys it came with, from 1; 0 is none

  /// Empty if absent.
  std::string header(const std::string& name) const { return headers.contains(name) ? headers.at(name) : ""; }
};

/// One HTTP request and its response. A handler replies once, whole or as a stream that ends when
/// the handler returns.
class Exchange {
 public:
  virtual ~Exchange() = default;

  virtual Request& request() = 0;

  /// A stop is requested as soon as the client leaves, or stops reading for too long.
  virtual std::stop_token stop() const = 0;

  /// Counts bytes that the handler has fetched as part of the body. If there is no room it throws a 429, or a
  /// 413 if there never could be, and the request must end.
  virtual void reserve_request_bytes(std::size_t count) = 0;
  /// Counts results that wait for the reply, even beyond the limit. False means that no more should be made.
  virtual bool try_reserve_reply_bytes(std::size_t count) = 0;

  /// For the reply, which must not have begun.
  virtual void set_header(const std::string& name, const std::string& value) = 0;

  virtual void reply(int status, const std::string& content_type, std::string body) = 0;

  /// Sends status 200 for server-sent events, and then a comment after each `ping` of silence (0 for never).
  virtual void begin_events(std::chrono::seconds ping) = 0;
  /// Sends status 200 for a body that is too large to hold. If the handler then fails, the reply breaks off.
  virtual void begin_body(const std::string& content_type) = 0;
  /// Queues more of the events or the body. It waits only if the client is far behind.
  virtual void write(std::string bytes) = 0;
};

/// Runs on a thread of its own, and may block.
using Handler = std::function<void(Exchange&)>;

}  // namespace fovea::server
