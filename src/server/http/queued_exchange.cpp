#include "server/http/queued_exchange.h"

#include <stdexcept>
#include <utility>

#include "base/error.h"

namespace fovea::server {
namespace {

/// Nearly any stream fits, so its handler ends, and frees its slot, however slowly the client reads.
constexpr std::size_t kMaxQueuedBytes = 16 << 20;

}  // namespace

void QueuedExchange::set_header(const std::string& name, const std::string& value) {
  const std::lock_guard lock(mutex_);
  headers_[name] = value;
}

void QueuedExchange::reply(int status, const std::string& content_type, std::string body) {
  const std::lock_guard lock(mutex_);
  // In a 304 it would be the length of the client's copy.
  Fields headers;
  if (status != 304) headers["Content-Length"] = std::to_string(body.size());
  begin(status, content_type, std::move(headers), framing_.head_only ? "" : std::move(body));
  is_complete_ = true;
}

void QueuedExchange::begin_events(std::chrono::seconds ping) {
  const std::lock_guard lock(mutex_);
  Fields headers{{"Cache-Control", "no-cache"}};
  headers["X-Accel-Buffering"] = "no";  // or nginx holds the events back
  begin_chunks("text/event-stream", std::move(headers));
  ping_ = ping;
  is_between_events_ = true;
}

void QueuedExchange::begin_body(const std::string& content_type) {
  const std::lock_guard lock(mutex_);
  begin_chunks(content_type, {});
}

void QueuedExchange::begin_chunks(const std::string& content_type, Fields headers) {
  if (framing_.knows_chunks) {
    headers["Transfer-Encoding"] = "chunked";
  } else {
    framing_.keep_alive = false;
  }
  begin(200, content_type, std::move(headers));
}

void QueuedExchange::write(std::string bytes) {
  std::unique_lock lock(mutex_);
  if (status_ == 0 || is_complete_) throw std::logic_error("an event outside a stream");
  taken_.wait(lock, stop(), [this] { return bytes_.size() < kMaxQueuedBytes; });
  if (bytes.empty() || stop_.stop_requested()) return;
  push_chunk(bytes);
  is_between_events_ = bytes.ends_with("\n\n");
}

void QueuedExchange::answer_with(const Handler& handler) {
  try {
    handler(*this);
    if (status().code == 0) throw std::logic_error("the route gave no reply");
  } catch (const ApiError& error) {
    fail(error);
  } catch (const std::exception& error) {
    fail(ApiError(500, client_message(error)));
  }
  const std::lock_guard lock(mutex_);
  if (is_complete_ || stop_.stop_requested()) return;
  push_chunk("");
  is_complete_ = true;
}

void QueuedExchange::set_framing(Framing framing) {
  const std::lock_guard lock(mutex_);
  framing_ = framing;
}

void QueuedExchange::send_continue() {
  const std::lock_guard lock(mutex_);
  push(reply_head(100, {}));
}

void QueuedExchange::send_ping() {
  const std::lock_guard lock(mutex_);
  if (is_between_events_ && !is_complete_) push_chunk(":\n\n");
}

std::string QueuedExchange::take_bytes() {
  const std::lock_guard lock(mutex_);
  taken_.notify_all();
  return std::exchange(bytes_, {});
}

void QueuedExchange::end_keep_alive() {
  const std::lock_guard lock(mutex_);
  framing_.keep_alive = false;
}

QueuedExchange::Status QueuedExchange::status() const {
  const std::lock_guard lock(mutex_);
  return {status_, is_complete_, framing_.keep_alive, ping_, bytes_.size()};
}

void QueuedExchange::begin(int status, const std::string& content_type, Fields headers, std::string body) {
  if (status_ != 0) throw std::logic_error("a second reply to one request");
  if (!content_type.empty()) headers["Content-Type"] = content_type;
  headers["Connection"] = framing_.keep_alive ? "keep-alive" : "close";
  headers.insert(headers_.begin(), headers_.end());
  push(reply_head(status, headers) + std::move(body));
  status_ = status;
}

void QueuedExchange::push(std::string bytes) {
  if (bytes_.empty()) {
    bytes_ = std::move(bytes);
  } else {
    bytes_ += bytes;
  }
  wake_();
}

void QueuedExchange::push_chunk(std::string_view bytes) {
  if (!framing_.head_only) push(framing_.knows_chunks ? chunk(bytes) : std::string(bytes));
}

void QueuedExchange::fail(const ApiError& error) {
  const Status now = status();
  if (now.is_complete || stop_.stop_requested()) return;
  if (now.code == 0) {
    send_error(*this, error);
  } else if (is_between_events_) {
    write("data: " + error_body(error, request_) + "\n\n");
  } else {  // without its last chunk, no client takes the reply for whole
    end_keep_alive();
    cancel();
  }
}

}  // namespace fovea::server
