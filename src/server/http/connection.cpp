#include "server/http/connection.h"

#include <algorithm>
#include <utility>

#include <fmt/format.h>
#include <boost/asio/post.hpp>
#include "server/log.h"

namespace fovea::server {
namespace {

using Code = boost::system::error_code;

constexpr std::size_t kMaxPipelinedBytes = 1 << 20;
/// The bytes due within each timeout, so that a trickle cannot hold a connection for ever.
constexpr std::size_t kLeastBodyProgress = 16 << 10;
/// A slow reader with fewer unsent bytes than this is never dropped.
constexpr std::size_t kLeastBacklog = 1 << 20;
constexpr std::chrono::seconds kLinger{10};
/// At shutdown, how long to wait for a request on an idle connection, and on a new or half-read one.
constexpr std::chrono::milliseconds kLastLook{10};
constexpr std::chrono::milliseconds kLastWait{1000};
constexpr std::size_t kMaxLoggedBytes = 200;

std::string request_line(const Request& request, const Framing& framing) {
  std::string line = (framing.head_only ? "HEAD" : request.method) + ' ' + request.path;
  line.resize(std::min(line.size(), kMaxLoggedBytes));
  std::ranges::replace_if(
      line, [](unsigned char c) { return c < ' ' || c > '~'; }, '?');
  return line;
}

}  // namespace

Connection::Connection(Socket socket, std::string peer, ServerState& shared, bool is_surplus)
    : socket_(std::move(socket)),
      executor_(socket_.get_executor()),
      timer_(executor_),
      peer_(std::move(peer)),
      shared_(shared),
      is_surplus_(is_surplus) {}

void Connection::start() {
  await_request();
  read();
}

void Connection::finish() {
  is_last_request_ = true;
  if (phase_ == Phase::lingering) return close();
  // A request may have been sent and not yet read.
  if (phase_ == Phase::head) return set_timer(has_served_ && input_.empty() ? kLastLook : kLastWait);
  if (exchange_) exchange_->end_keep_alive();
}

void Connection::close() {
  if (phase_ == Phase::closed) return;
  const bool was_answering = is_answering();
  phase_ = Phase::closed;
  Code ignored;
  socket_.close(ignored);
  timer_.cancel();
  shared_.unsent_bytes -= std::exchange(unsent_bytes_, 0);
  if (was_answering) {
    log_request();
    exchange_->cancel();
  }
  leave_if_done();
}

std::optional<Clock::time_point> Connection::idle_since() const {
  if (phase_ != Phase::head) return std::nullopt;
  return since_;
}

std::optional<Clock::time_point> Connection::stalled_since() const {
  if (unsent_bytes_ < kLeastBacklog) return std::nullopt;
  return write_began_;
}

void Connection::await_request() {
  phase_ = Phase::head;
  since_ = Clock::now();
  request_line_ = "-";
  share_.emplace(shared_.bodies);
  parser_.emplace(shared_.options.max_body_bytes, *share_);
  exchange_.emplace(parser_->request(), *share_, [this] { wake(); });
  set_timer(is_surplus_ ? std::min(kLinger, shared_.options.timeout) : shared_.options.timeout);
  parse();
}

void Connection::read() {
  socket_.async_read_some(boost::asio::buffer(block_), [this, self = shared_from_this()](const Code& failure,
                                                                                         std::size_t count) {
    if (failure || phase_ == Phase::closed) return close();
    on_bytes({block_.data(), count});
    is_reading_paused_ = phase_ == Phase::reply && !is_last_request_ && input_.size() > kMaxPipelinedBytes;
    if (!is_reading_paused_) read();
  });
}

void Connection::on_bytes(std::string_view bytes) {
  if (phase_ == Phase::head || phase_ == Phase::body) {
    input_ += bytes;
    parse();
  } else if (phase_ == Phase::reply && !is_last_request_) {
    input_ += bytes;
    // A client that pipelines sends again what a closed connection left unanswered. One that has had its
    // whole reply does not, and has only to wait for the handler's thread to end.
    if (input_.size() > kMaxPipelinedBytes && !exchange_->status().is_complete) finish();
  }
}

void Connection::parse() {
  try {
    if (phase_ == Phase::head) {
      parser_->read(input_);
      if (!parser_->has_head()) return;
      run_filter();
      if (phase_ != Phase::body) return;
    }
    parser_->read(input_);
    if (parser_->is_done()) return run_handler();
    if (const std::size_t size = parser_->request().body.size(); size >= body_bytes_due_) {
      body_bytes_due_ = size + kLeastBodyProgress;
      set_timer(shared_.options.timeout);
    }
  } catch (const ApiError& error) {
    refuse(error);
  } catch (const std::exception& error) {  // no memory, or no thread
    exchange_->end_keep_alive();
    refuse(ApiError(503, "the server cannot take the request: " + client_message(error)));
  }
}

void Connection::run_filter() {
  phase_ = Phase::body;
  body_bytes_due_ = 0;
  since_ = Clock::now();
  request_line_ = request_line(parser_->request(), parser_->framing());
  exchange_->set_framing(parser_->framing());
  if (is_last_request_) exchange_->end_keep_alive();
  if (is_surplus_) {
    finish();
    throw ApiError(503, "the server has as many connections as --max-connections allows");
  }
  handler_ = shared_.filter(*exchange_);
  if (!handler_) {
    phase_ = Phase::reply;
    return;
  }
  parser_->accept_body();
  if (parser_->expects_continue()) exchange_->send_continue();
}

void Connection::run_handler() {
  exchange_->set_framing(parser_->framing());
  if (is_last_request_) exchange_->end_keep_alive();
  // The server holds the connection until the thread is joined.
  worker_ = std::thread([this] {
    exchange_->answer_with(handler_);
    has_worker_ended_ = true;
    wake();
  });
  phase_ = Phase::reply;
  if (output_.empty()) set_timer({});
}

void Connection::refuse(const ApiError& error) {
  // What follows a faulty head may be its body, and must not be read as a request.
  if (error.status == 400) exchange_->end_keep_alive();
  phase_ = Phase::reply;
  std::string().swap(parser_->request().body);  // the budget may no longer count it
  send_error(*exchange_, error);
}

void Connection::wake() {
  boost::asio::post(executor_, [self = shared_from_this()] { self->on_wake(); });
}

void Connection::on_wake() {
  if (has_worker_ended_.exchange(false)) {
    worker_.join();
    leave_if_done();
  }
  flush();
}

void Connection::flush() {
  if (!is_answering()) return;
  if (output_.empty()) {
    output_ = exchange_->take_bytes();
    written_ = 0;
    if (!output_.empty()) write_rest();
  }
  count_unsent();
  if (!output_.empty() || phase_ != Phase::reply) return;
  if (worker_.joinable()) return set_timer(exchange_->status().ping);
  end_request();
}

void Connection::count_unsent() {
  const std::size_t now = output_.size() + exchange_->status().queued_bytes;
  const std::size_t before = std::exchange(unsent_bytes_, now);
  shared_.unsent_bytes += now - before;
  if (now > before && shared_.unsent_bytes > shared_.options.max_total_body_bytes) shared_.on_backlog(*this);
}

void Connection::write_rest() {
  write_began_ = Clock::now();
  set_timer(shared_.options.timeout);
  socket_.async_write_some(boost::asio::buffer(output_) + written_,
                           [this, self = shared_from_this()](const Code& failure, std::size_t count) {
                             if (failure || phase_ == Phase::closed) return close();
                             written_ += count;
                             if (written_ < output_.size()) return write_rest();
                             std::string().swap(output_);
                             flush();
                           });
}

void Connection::end_request() {
  if (std::exchange(is_reading_paused_, false)) read();
  log_request();
  const bool keep_alive = exchange_->status().keep_alive;
  const bool may_send_more = !parser_->is_done() || !input_.empty();
  handler_ = nullptr;
  exchange_.reset();
  parser_.reset();
  share_.reset();
  has_served_ = true;
  if (keep_alive && !is_last_request_) return await_request();

  phase_ = Phase::lingering;
  if (!may_send_more) return close();
  // To close on unread bytes would reset the connection, and the client might never see the reply.
  Code ignored;
  socket_.shutdown(Socket::shutdown_send, ignored);
  set_timer(kLinger);
}

void Connection::log_request() const {
  const QueuedExchange::Status status = exchange_->status();
  log_info(fmt::format("{} {} {} {:.0f} ms", peer_, request_line_,
                       status.is_complete ? std::to_string(status.code) : "cancelled",
                       std::chrono::duration<double, std::milli>(Clock::now() - since_).count()));
}

/// 0 sets none.
void Connection::set_timer(std::chrono::milliseconds delay) {
  timer_.expires_at(delay.count() > 0 ? Clock::now() + delay : Clock::time_point::max());
  if (delay.count() == 0) return;
  timer_.async_wait([this, self = shared_from_this()](const Code& cancelled) {
    // A timer that expired just before it was reset still calls this.
    if (!cancelled && timer_.expiry() <= Clock::now()) on_timer();
  });
}

void Connection::on_timer() {
  if (!is_answering() || !output_.empty()) {
    close();
  } else if (phase_ == Phase::body) {
    refuse(ApiError(408, "the request's body arrives too slowly for the server's --timeout"));
  } else {
    exchange_->send_ping();
  }
}

void Connection::leave_if_done() {
  if (phase_ == Phase::closed && !worker_.joinable()) shared_.on_gone(*this);
}

}  // namespace fovea::server
