#pragma once

#include <arpa/inet.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "fovea/types/error.h"

namespace fovea::test {

inline std::string reply(int status, std::string_view body, std::string_view header_lines = "") {
  return fmt::format("HTTP/1.1 {} Status\r\nConnection: close\r\nContent-Length: {}\r\n{}\r\n{}", status,
                     body.size(), header_lines, body);
}

/// Listens on 127.0.0.1 and gives each connection the next of its replies. After the last it stays silent.
class ScriptedServer {
 public:
  explicit ScriptedServer(std::vector<std::string> replies) : listener_(socket(AF_INET, SOCK_STREAM, 0)) {
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof(address);
    auto* generic = reinterpret_cast<sockaddr*>(&address);
    if (bind(listener_, generic, size) != 0 || listen(listener_, 4) != 0 ||
        getsockname(listener_, generic, &size) != 0) {
      throw Error("cannot listen on 127.0.0.1");
    }
    url_ = fmt::format("http://127.0.0.1:{}", ntohs(address.sin_port));
    thread_ = std::jthread([this, script = std::move(replies)](const std::stop_token& stop) {
      for (const std::string& text : script) {
        if (wait_for_client(stop)) answer(text);
      }
    });
  }
  ~ScriptedServer() {
    thread_.request_stop();
    thread_.join();
    close(listener_);
  }

  const std::string& url() const { return url_; }

  /// Everything that clients have sent on connections that are now closed.
  std::string received() const {
    const std::lock_guard lock(mutex_);
    return received_;
  }

 private:
  bool wait_for_client(const std::stop_token& stop) const {
    pollfd waiting{.fd = listener_, .events = POLLIN};
    while (!stop.stop_requested()) {
      if (poll(&waiting, 1, 10) > 0) return true;
    }
    return false;
  }

  void answer(const std::string& text) {
    const std::lock_guard lock(mutex_);
    const int connection = accept(listener_, nullptr, nullptr);
    read_some(connection);
    send(connection, text.data(), text.size(), MSG_NOSIGNAL);
    shutdown(connection, SHUT_WR);
    while (read_some(connection)) continue;
    close(connection);
  }

  bool read_some(int connection) {
    char piece[4096];
    const ssize_t count = read(connection, piece, sizeof(piece));
    if (count > 0) received_.append(piece, static_cast<std::size_t>(count));
    return count > 0;
  }

  int listener_;
  std::string url_;
  mutable std::mutex mutex_;
  std::string received_;
  std::jthread thread_;
};

}  // namespace fovea::test
