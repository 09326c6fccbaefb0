#pragma once

#include <condition_variable>
#include <mutex>

#include "server/api_error.h"
#include "server/http/exchange.h"
#include "server/http/wire.h"

namespace fovea::server {

/// Turns a handler's calls into bytes, which wait here for the I/O thread.
class QueuedExchange final : public Exchange {
 public:
  /// `wake` is called, on any thread, when there are new bytes to take.
  QueuedExchange(Request& request, BodyBudget::Share& share, std::function<void()> wake)
      : request_(request), share_(share), wake_(std::move(wake)) {}

  Request& request() override { return request_; }
  std::stop_token stop() const override { return stop_.get_token(); }
  void reserve_request_bytes(std::size_t count) override { share_.hold(count); }
  bool try_reserve_reply_bytes(std::size_t count) override { return share_.keep(count); }
  void set_header(const std::string& name, const std::string& value) override;
  void reply(int status, const std::string& content_type, std::string body) override;
  void begin_events(std::chrono::seconds ping) override;
  void begin_body(const std::string& content_type) override;
  void write(std::string bytes) override;

  /// Runs the handler and completes the reply, whatever the handler throws.
  void answer_with(const Handler& handler);

  // The rest is for the I/O thread.

  void set_framing(Framing framing);
  void send_continue();
  void send_ping();
  std::string take_bytes();
  /// The connection will close after this reply.
  void end_keep_alive();
  void cancel() { stop_.request_stop(); }

  struct Status {
    int code = 0;  ///< 0 until the reply begins
    bool is_complete = false;
    bool keep_alive = false;
    std::chrono::seconds ping{0};
    std::size_t queued_bytes = 0;
  };
  Status status() const;

 private:
  /// Changes nothing if it throws, so that the failure can still be the reply.
  void begin(int status, const std::string& content_type, Fields headers, std::string body = "");
  void begin_chunks(const std::string& content_type, Fields headers);
  void push(std::string bytes);
  void push_chunk(std::string_view bytes);
  void fail(const ApiError& error);

  Request& request_;
  BodyBudget::Share& share_;
  const std::function<void()> wake_;
  std::stop_source stop_;

  mutable std::mutex mutex_;
  std::condition_variable_any taken_;
  Framing framing_;
  Fields headers_{{"Server", "fovea"}};
  std::string bytes_;
  int status_ = 0;
  bool is_complete_ = false;
  bool is_between_events_ = false;  ///< a ping or an error may go here
  std::chrono::seconds ping_{0};
};

}  // namespace fovea::server
