#pragma once

#include <span>
#include <string>

#include "calls.h"
#include "server/common/call.h"

namespace fovea::python {

/// A request to the server's code that comes from this process, and not over HTTP.
class LocalCall final : private server::Exchange {
 public:
  LocalCall(const LoadedModel& loaded, std::string body, std::span<const File> files, Channel& channel);
  /// Posts the call's notices.
  ~LocalCall() override;

  server::Call& call() { return call_; }
  /// What a route has replied.
  Json take_reply() { return Json::verbatim(std::move(reply_)); }

 private:
  server::Request& request() override { return request_; }
  std::stop_token stop() const override { return channel_.stop(); }
  void reserve_request_bytes(std::size_t /*count*/) override {}
  bool try_reserve_reply_bytes(std::size_t /*count*/) override { return true; }
  void set_header(const std::string& name, const std::string& value) override;
  void reply(int /*status*/, const std::string& /*type*/, std::string body) override { write(body); }
  void begin_events(std::chrono::seconds /*ping*/) override {}
  void begin_body(const std::string& /*type*/) override {}
  void write(std::string bytes) override { reply_ += bytes; }

  Channel& channel_;
  server::Request request_;
  server::Service service_;
  server::Call call_;
  std::string reply_;
  std::string notices_;
};

}  // namespace fovea::python
