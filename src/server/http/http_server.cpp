#include "server/http/http_server.h"

#include <fmt/core.h>
#include <sys/resource.h>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <map>
#include <utility>

#include "base/error.h"
#include "server/http/connection.h"
#include "server/log.h"

namespace fovea::server {
namespace {

namespace asio = boost::asio;
using Code = boost::system::error_code;
using Tcp = asio::ip::tcp;

/// How many connections beyond the limit get a 503. Further ones wait in the listening queue.
constexpr std::size_t kMaxSurplus = 64;
constexpr std::chrono::milliseconds kAcceptPause{100};
/// A connection this new is about to send its request, and is not closed to make room.
constexpr std::chrono::seconds kGrace{1};

std::optional<Tcp::endpoint> as_tcp(const Protocol::endpoint& generic) {
  if (generic.protocol().family() == AF_UNIX) return std::nullopt;
  Tcp::endpoint endpoint;
  std::memcpy(endpoint.data(), generic.data(), generic.size());
  return endpoint;
}

/// A name such as localhost is opened on IPv4 if it can be, which more clients reach.
Protocol::endpoint resolve(const Executor& executor, const HttpOptions& options) {
  const auto found = Tcp::resolver(executor).resolve(options.host, std::to_string(options.port),
                                                     Tcp::resolver::numeric_service);
  for (const auto& entry : found) {
    if (entry.endpoint().address().is_v4()) return entry.endpoint();
  }
  return found.begin()->endpoint();
}

/// A server that was killed leaves its socket's file behind.
void remove_if_abandoned(const Executor& executor, const std::string& path) {
  std::error_code ignored;
  if (!std::filesystem::is_socket(path, ignored)) return;
  Code failure;
  Socket(executor).connect(asio::local::stream_protocol::endpoint(path), failure);
  if (failure == asio::error::connection_refused) std::filesystem::remove(path, ignored);
}

void allow_all_descriptors() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace

class HttpServer::Listener {
 public:
  explicit Listener(const HttpOptions& options)
      : shared_{options, BodyBudget(options.max_total_body_bytes), nullptr,
                [this](Connection& connection) { forget(connection); },
                [this](Connection& connection) { drop_stalled(connection); }} {
    allow_all_descriptors();
    const bool is_unix = options.host.ends_with(".sock");
    try {
      if (is_unix) remove_if_abandoned(io_.get_executor(), options.host);
      const Protocol::endpoint wanted = is_unix ? asio::local::stream_protocol::endpoint(options.host)
                                                : resolve(io_.get_executor(), options);
      acceptor_.open(wanted.protocol());
      acceptor_.set_option(Socket::reuse_address(true));
      acceptor_.bind(wanted);
      acceptor_.listen();
      acceptor_.non_blocking(true);
      tcp = as_tcp(acceptor_.local_endpoint());
    } catch (const boost::system::system_error& error) {
      fail("cannot listen on {}{}: {}", options.host, is_unix ? "" : fmt::format(" port {}", options.port),
           error.code().message());
    }
  }

  ~Listener() {
    asio::post(io_, [this] { stop(&Connection::close); });
    wait();
    close_port();
  }

  void start(RequestFilter filter, std::function<void(int)> on_signal) {
    shared_.filter = std::move(filter);
    signals_.async_wait([this, on_signal = std::move(on_signal)](const Code& cancelled, int signal) {
      if (cancelled) return;
      on_signal(signal);
      on_first_signal();
    });
    listen();
    thread_ = std::thread([this] {
      // Without it, run() would return while a cancelled handler's thread has yet to end.
      const auto keeps_running = asio::make_work_guard(io_);
      while (!io_.stopped()) {
        try {
          io_.run();
        } catch (const std::bad_alloc&) {
          // The connection whose handler ran out of memory is closed with it, and the others go on.
        }
      }
    });
  }

  void wait() {
    if (thread_.joinable()) thread_.join();
  }

  const std::string& host() const { return shared_.options.host; }

  std::optional<Tcp::endpoint> tcp;  ///< unset for a Unix socket

 private:
  void listen() {
    acceptor_.async_wait(Socket::wait_read, [this](const Code&) { accept(); });
  }

  void listen_later() {
    pause_.expires_after(kAcceptPause);
    pause_.async_wait([this](const Code&) { accept(); });
  }

  void accept() {
    if (!acceptor_.is_open()) return;
    if (surplus_ >= kMaxSurplus) return listen_later();
    const Code failure = accept_one();  // it fails when file descriptors run out
    if (failure && failure != asio::error::would_block) return listen_later();
    listen();
  }

  Code accept_one() {
    Protocol::endpoint peer;
    Code failure;
    Socket socket = acceptor_.accept(peer, failure);
    if (!failure) admit(std::move(socket), tcp ? as_tcp(peer)->address().to_string() : "unix");
    return failure;
  }

  /// Accepts the backlog. Closing the port would reset those connections, which may hold whole requests.
  void accept_waiting() {
    for (int left = Socket::max_listen_connections; left > 0 && surplus_ < kMaxSurplus && !accept_one();)
      --left;
  }

  void admit(Socket socket, std::string peer) {
    Code ignored;
    if (tcp) socket.set_option(Tcp::no_delay(true), ignored);
    const bool is_full =
        std::cmp_greater_equal(connections_.size() - surplus_, shared_.options.max_connections);
    const bool is_surplus = is_full && !close_longest_idle();
    const auto connection =
        std::make_shared<Connection>(std::move(socket), std::move(peer), shared_, is_surplus);
    connections_[connection.get()] = connection;
    if (is_surplus) ++surplus_;
    connection->start();
  }

  bool close_longest_idle() {
    const auto idle = longest([](const Connection& connection) {
      return connection.is_surplus() ? std::nullopt : connection.idle_since();
    });
    if (!idle || idle->idle_since() > Clock::now() - kGrace) return false;
    idle->close();
    return true;
  }

  /// Keeps the replies that wait for their clients within bounds. One alone may be of any size.
  void drop_stalled(const Connection& spared) {
    while (shared_.unsent_bytes > shared_.options.max_total_body_bytes) {
      const auto stalled = longest([&](const Connection& connection) {
        return &connection == &spared ? std::nullopt : connection.stalled_since();
      });
      if (!stalled) return;
      stalled->close();
    }
  }

  /// The connection with the earliest `since`, of those that have one.
  std::shared_ptr<Connection> longest(
      const std::function<std::optional<Clock::time_point>(const Connection&)>& since) const {
    std::shared_ptr<Connection> found;
    Clock::time_point earliest = Clock::time_point::max();
    for (const auto& [key, connection] : connections_) {
      const std::optional<Clock::time_point> time = since(*connection);
      if (!time || *time > earliest) continue;
      earliest = *time;
      found = connection;
    }
    return found;
  }

  void forget(Connection& connection) {
    if (connection.is_surplus()) --surplus_;
    connections_.erase(&connection);
    end_if_drained();
  }

  void on_first_signal() {
    accept_waiting();
    stop(&Connection::finish);
    log_info("stopping; a second signal cancels the running requests");
    signals_.async_wait([this](const Code& cancelled, int) {
      if (cancelled) return;
      signals_.clear();  // a third ends the process
      stop(&Connection::close);
    });
  }

  void stop(void (Connection::*end)()) {
    close_port();
    // A connection that closes leaves the map.
    for (auto next = connections_.begin(); next != connections_.end();) {
      const std::shared_ptr<Connection> connection = (next++)->second;
      (*connection.*end)();
    }
    end_if_drained();
  }

  void close_port() {
    if (!acceptor_.is_open()) return;
    Code failure;
    acceptor_.close(failure);
    std::error_code ignored;
    if (!tcp) std::filesystem::remove(host(), ignored);
  }

  void end_if_drained() {
    if (acceptor_.is_open() || !connections_.empty()) return;
    signals_.clear();
    io_.stop();
  }

  Connection::ServerState shared_;  // outlives the connections that io_'s unfinished work holds
  asio::io_context io_{1};
  asio::basic_socket_acceptor<Protocol, Executor> acceptor_{io_};
  asio::basic_signal_set<Executor> signals_{io_, SIGINT, SIGTERM};
  Timer pause_{io_};
  std::map<Connection*, std::shared_ptr<Connection>> connections_;
  std::size_t surplus_ = 0;
  std::thread thread_;
};

HttpServer::HttpServer(const HttpOptions& options) : listener_(std::make_unique<Listener>(options)) {}

HttpServer::~HttpServer() = default;

std::string HttpServer::address() const {
  if (!listener_->tcp) return "unix:" + listener_->host();
  const asio::ip::address ip = listener_->tcp->address();
  return fmt::format("http://{}:{}", ip.is_v6() ? '[' + ip.to_string() + ']' : ip.to_string(),
                     listener_->tcp->port());
}

bool HttpServer::is_on_tcp() const {
  return listener_->tcp.has_value();
}

bool HttpServer::is_on_network() const {
  return listener_->tcp && !listener_->tcp->address().is_loopback();
}

void HttpServer::start(RequestFilter filter, std::function<void(int)> on_signal) {
  listener_->start(std::move(filter), std::move(on_signal));
}

void HttpServer::wait() {
  listener_->wait();
}

}  // namespace fovea::server
