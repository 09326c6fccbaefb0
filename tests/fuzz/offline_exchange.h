#pragma once

#include <mutex>

#include "server/http/exchange.h"
#include "server/options.h"

namespace fovea::fuzz {

/// Under these, every http, https and file URL is refused.
server::MediaOptions no_outside_media();

/// A request that came by no socket, and the reply to it.
class OfflineExchange final : public server::Exchange {
 public:
  explicit OfflineExchange(server::Request request = {}) : request_(std::move(request)) {}

  server::Request& request() override { return request_; }
  std::stop_token stop() const override { return client.get_token(); }
  void reserve_request_bytes(std::size_t /*count*/) override {}
  bool try_reserve_reply_bytes(std::size_t /*count*/) override { return true; }
  void set_header(const std::string& name, const std::string& value) override;
  void reply(int reply_status, const std::string& content_type, std::string reply_body) override;
  void begin_events(std::chrono::seconds ping) override;
  void begin_body(const std::string& content_type) override;
  void write(std::string bytes) override;

  std::stop_source client;  ///< a stop means that it has left
  int status = 0;           ///< until a reply begins
  bool is_stream = false;
  std::string body;

 private:
  server::Request request_;
  bool takes_pieces_ = false;
  std::mutex writing_;
};

}  // namespace fovea::fuzz
