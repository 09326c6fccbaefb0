#pragma once

#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>
#include <string>
#include <string_view>
#include <thread>

#include "fovea/types/error.h"

namespace fovea::test {

/// A client that has sent a request to the server at a Unix socket.
class UnixClient {
 public:
  UnixClient(const std::string& path, std::string_view request) {
    sockaddr_un address{.sun_family = AF_UNIX};
    path.copy(address.sun_path, sizeof(address.sun_path) - 1);
    const timeval patience{.tv_sec = 120};
    setsockopt(socket_, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
    if (connect(socket_, reinterpret_cast<sockaddr*>(&address), sizeof(address)) != 0)
      throw Error("cannot reach the server");
    send(socket_, request.data(), request.size(), MSG_NOSIGNAL);  // the server may have hung up already
  }
  ~UnixClient() { close(socket_); }
  UnixClient(const UnixClient&) = delete;
  UnixClient& operator=(const UnixClient&) = delete;

  /// Reads until the text has come, or with none until the server closes.
  std::string read_until(std::string_view text = "") const {
    std::string received;
    char block[4096];
    while (text.empty() || received.find(text) == std::string::npos) {
      const ssize_t count = read(socket_, block, sizeof(block));
      if (count < 0 && errno == EAGAIN) throw Error("the server is silent");
      if (count <= 0) break;
      received.append(block, count);
    }
    return received;
  }

  /// Returns once the server has taken it all from the socket.
  void send_and_wait(std::string_view bytes) const {
    if (write(socket_, bytes.data(), bytes.size()) != std::ssize(bytes)) throw Error("cannot send");
    for (int unread = 1; unread > 0 && ioctl(socket_, TIOCOUTQ, &unread) == 0;) std::this_thread::yield();
  }

  void leave() const { shutdown(socket_, SHUT_RDWR); }

 private:
  int socket_ = socket(AF_UNIX, SOCK_STREAM, 0);
};

}  // namespace fovea::test
