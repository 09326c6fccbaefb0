#pragma once

#include <array>
#include <atomic>
#include <boost/asio/generic/stream_protocol.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/steady_timer.hpp>
#include <memory>
#include <optional>
#include <thread>

#include "server/http/http_server.h"
#include "server/http/queued_exchange.h"

namespace fovea::server {

using Executor = boost::asio::io_context::executor_type;
using Protocol = boost::asio::generic::stream_protocol;
using Socket = boost::asio::basic_stream_socket<Protocol, Executor>;
using Clock = std::chrono::steady_clock;
using Timer = boost::asio::basic_waitable_timer<Clock, boost::asio::wait_traits<Clock>, Executor>;

/// One client's requests, one after another. It always has a read under way, to see the client leave.
/// For the I/O thread only.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  /// What the connections of a server have in common.
  struct ServerState {
    HttpOptions options;
    BodyBudget bodies;
    RequestFilter filter;
    std::function<void(Connection&)> on_gone;     ///< it is closed and its handler has returned
    std::function<void(Connection&)> on_backlog;  ///< it has taken `unsent_bytes` beyond the limit
    std::size_t unsent_bytes = 0;                 ///< of all replies
  };

  /// With `is_surplus` it is over --max-connections, and only replies with a 503.
  Connection(Socket socket, std::string peer, ServerState& shared, bool is_surplus);

  void start();
  /// Closes after the reply to the request that is under way or about to be read, if there is one.
  void finish();
  void close();

  bool is_surplus() const { return is_surplus_; }
  /// Since when it has been waiting for a request's head, if it is.
  std::optional<Clock::time_point> idle_since() const;
  /// Since when its client has read nothing, if a large part of a reply waits for it.
  std::optional<Clock::time_point> stalled_since() const;

 private:
  enum class Phase : std::uint8_t { head, body, reply, lingering, closed };

  bool is_answering() const { return phase_ == Phase::body || phase_ == Phase::reply; }

  void await_request();
  void read();
  void on_bytes(std::string_view bytes);
  void parse();
  void run_filter();
  void run_handler();
  void refuse(const ApiError& error);
  /// Any thread may call it, to have on_wake run on the I/O thread.
  void wake();
  void on_wake();
  void flush();
  void count_unsent();
  void write_rest();
  void end_request();
  void log_request() const;
  void set_timer(std::chrono::milliseconds delay);
  void on_timer();
  void leave_if_done();

  Socket socket_;
  const Executor executor_;
  Timer timer_;
  const std::string peer_;
  ServerState& shared_;
  const bool is_surplus_;
  bool is_last_request_ = false;
  bool has_served_ = false;
  bool is_reading_paused_ = false;

  Phase phase_ = Phase::head;
  Clock::time_point since_;  ///< the wait for the head began; later, the head arrived
  std::array<char, 32 << 10> block_;
  std::string input_;
  std::size_t body_bytes_due_ = 0;  ///< before the timer expires
  std::string output_;              ///< being written
  std::size_t written_ = 0;
  Clock::time_point write_began_;
  std::size_t unsent_bytes_ = 0;  ///< its part of ServerState::unsent_bytes

  std::optional<BodyBudget::Share> share_;
  std::optional<RequestParser> parser_;
  std::optional<QueuedExchange> exchange_;
  std::string request_line_;  ///< for the log
  Handler handler_;
  std::thread worker_;
  std::atomic<bool> has_worker_ended_ = false;
};

}  // namespace fovea::server
