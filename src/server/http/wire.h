#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

#include "server/http/body_budget.h"
#include "server/http/exchange.h"

// HTTP/1.1 as bytes. Nothing here touches a socket.

namespace fovea::server {

/// What a request's head says about the form of its reply.
struct Framing {
  bool head_only = false;
  bool keep_alive = false;
  bool knows_chunks = true;  ///< HTTP/1.0 does not
};

/// Reads one request.
class RequestParser {
 public:
  RequestParser(std::size_t max_body_bytes, BodyBudget::Share& share);
  ~RequestParser();

  /// Takes what it can use from the front of `input`, pausing at the end of the head. Throws ApiError.
  void read(std::string& input);

  bool has_head() const;
  bool is_done() const;

  /// Throws ApiError if the body that the head announces is too large.
  void accept_body();
  bool expects_continue() const;

  Request& request();
  Framing framing() const;

 private:
  class BeastParser;
  std::unique_ptr<BeastParser> beast_;
};

std::string reply_head(int status, const Fields& headers);

/// An empty chunk ends the body.
std::string chunk(std::string_view bytes);

}  // namespace fovea::server
