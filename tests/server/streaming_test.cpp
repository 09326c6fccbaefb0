// What the transport does for handlers that no route can be made to imitate.

#include <gmock/gmock.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <future>
#include <semaphore>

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
  explicit Conversation(const Handler& handler, std::chrono::seconds timeout = 600s)
      : server_({.host = folder_.path() / "s.sock", .timeout = timeout}) {
    start_log(false);
    server_.start([handler](Exchange&) { return handler; }, [](int) {});
    sockaddr_un address{.sun_family = AF_UNIX};
    (folder_.path() / "s.sock").string().copy(address.sun_path, sizeof(address.sun_path) - 1);
    constexpr std::string_view kRequest = "GET / HTTP/1.1\r\nConnection: close\r\n\r\n";
    if (connect(client_, reinterpret_cast<sockaddr*>(&address), sizeof(address)) != 0 ||
        write(client_, kRequest.data(), kRequest.size()) < 0) {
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

  void leave() const { shutdown(client_, SHUT_RDWR); }

 private:
  test::TemporaryFolder folder_;
  HttpServer server_;
  int client_ = socket(AF_UNIX, SOCK_STREAM, 0);
};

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
