// What the transport does for handlers that no route can be made to imitate.

#include <gmock/gmock.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <future>
#include <semaphore>
#include <thread>

#include "server/http/http_server.h"
#include "server/log.h"
#include "support/helpers.h"

namespace fovea::server {
namespace {

using namespace std::chrono_literals;
using testing::EndsWith;
using testing::HasSubstr;

void wait_for_stop(const Exchange& exchange) {
  std::binary_semaphore stopped(0);
  const std::stop_callback wake(exchange.stop(), [&] { stopped.release(); });
  stopped.acquire();
}

/// A server with one handler, and one client that has sent it a request.
class Conversation {
 public:
  explicit Conversation(const Handler& handler, std::chrono::seconds timeout = 600s,
                        std::string_view request = "GET / HTTP/1.1\r\nConnection: close\r\n\r\n")
      : server_({.host = folder_.path() / "s.sock", .timeout = timeout}) {
    start_log(false);
    server_.start([handler](Exchange&) { return handler; }, [](int) {});
    sockaddr_un address{.sun_family = AF_UNIX};
    (folder_.path() / "s.sock").string().copy(address.sun_path, sizeof(address.sun_path) - 1);

    if (connect(client_, reinterpret_cast<sockaddr*>(&address), sizeof(address)) != 0 ||
        write(client_, request.data(), request.size()) < 0) {
      throw Error("cannot reach the server");
    }
  }
  ~Conversation() { close(client_); }

  /// Reads until the text has come, or with none until the server closes.
  std::string read_until(std::string_view text = "") const {
    std::string received;
    char block[4096];
    while (text.empty() || received.find(text) == std::string::npos) {
      const ssize_t count = read(client_, block, sizeof(block));
      if (count <= 0) break;
      received.append(block, count);
    }
    return received;
  }

  /// Returns once the server has taken it all from the socket.
  void send_and_wait(std::string_view bytes) const {
    if (write(client_, bytes.data(), bytes.size()) != std::ssize(bytes)) throw Error("cannot send");
    for (int unread = 1; unread > 0 && ioctl(client_, TIOCOUTQ, &unread) == 0;) std::this_thread::yield();
  }

  void leave() const { shutdown(client_, SHUT_RDWR); }

 private:
  test::TemporaryFolder folder_;
  HttpServer server_;
  int client_ = socket(AF_UNIX, SOCK_STREAM, 0);
};

TEST(Streaming, TakesALargeRequestThatFollowsAReplyBeforeItsHandlerHasEnded) {
  std::binary_semaphore may_end(0);
  const auto handler = [&](Exchange& exchange) {
    const bool is_first = exchange.request().body.empty();
    exchange.reply(200, "text/plain", is_first ? "first" : "second");
    if (is_first) may_end.acquire();
  };
  const Conversation conversation(handler, 600s, "GET / HTTP/1.1\r\n\r\n");
  conversation.read_until("first");
  // With its head of 44 bytes, one byte more than a client may send ahead.
  constexpr std::size_t kBodyBytes = (std::size_t{1} << 20) + 1 - 44;
  conversation.send_and_wait("POST / HTTP/1.1\r\nContent-Length: " + std::to_string(kBodyBytes) + "\r\n\r\n" +
                             std::string(kBodyBytes, 'x'));
  may_end.release();
  EXPECT_THAT(conversation.read_until("second"), EndsWith("second"));
}

TEST(Streaming, PingsASilentStreamAndSeesItsClientLeave) {
  std::promise<void> stopped;
  const Conversation conversation([&](Exchange& exchange) {
    exchange.begin_events(1s);
    wait_for_stop(exchange);
    stopped.set_value();
  });
  EXPECT_THAT(conversation.read_until(":\n\n\r\n"), EndsWith("\r\n\r\n3\r\n:\n\n\r\n"));
  conversation.leave();
  stopped.get_future().get();
}

TEST(Streaming, HoldsBackAndThenStopsAHandlerWhoseClientDoesNotRead) {
  std::promise<int> events;
  const auto flood = [&](Exchange& exchange) {
    exchange.begin_events(0s);
    int count = 0;
    for (; count < 1000 && !exchange.stop().stop_requested(); ++count)
      exchange.write(std::string(1 << 16, 'x'));
    events.set_value(count);
  };
  const Conversation conversation(flood, 1s);
  EXPECT_LT(events.get_future().get(), 100);
}

TEST(Streaming, LosesNothingOfALongStream) {
  const Conversation conversation([](Exchange& exchange) {
    exchange.begin_events(0s);
    for (int i = 0; i < 100; ++i) exchange.write(std::string(1 << 16, '#'));
  });
  const std::string received = conversation.read_until();
  EXPECT_EQ(std::ranges::count(received, '#'), 100 << 16);
  EXPECT_TRUE(received.ends_with("#\r\n0\r\n\r\n"));
}

TEST(Streaming, ReportsAHandlerThatFails) {
  EXPECT_THAT(Conversation([](Exchange&) { throw Error("broken"); }).read_until(),
              AllOf(HasSubstr("HTTP/1.1 500"), HasSubstr("broken")));
  EXPECT_THAT(Conversation([](Exchange&) {}).read_until(), HasSubstr("no reply"));
  const Conversation in_stream([](Exchange& exchange) {
    exchange.begin_events(0s);
    throw Error("broken");
  });
  EXPECT_THAT(in_stream.read_until(), AllOf(HasSubstr("data: {\"error\":"), EndsWith("0\r\n\r\n")));
}

}  // namespace
}  // namespace fovea::server
