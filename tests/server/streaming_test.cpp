// What the transport does for handlers that no route can be made to imitate.

#include <gmock/gmock.h>

#include <future>
#include <list>
#include <semaphore>

#include "server/http/http_server.h"
#include "server/log.h"
#include "server/unix_client.h"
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

constexpr std::string_view kOnlyRequest = "GET / HTTP/1.1\r\nConnection: close\r\n\r\n";

class ServerWithHandler {
 public:
  ServerWithHandler(const Handler& handler, HttpOptions options)
      : server_((options.host = socket_path(), options)) {
    const Log log(false);
    server_.start([handler](Exchange&) { return handler; }, [](int) {});
  }

  std::string socket_path() const { return folder_.path() / "s.sock"; }

 private:
  test::TemporaryFolder folder_;
  HttpServer server_;
};

/// A server, and one client that has sent it a request.
class Conversation : ServerWithHandler, public test::UnixClient {
 public:
  explicit Conversation(const Handler& handler, std::chrono::seconds timeout = 600s,
                        std::string_view request = kOnlyRequest)
      : ServerWithHandler(handler, {.timeout = timeout}), UnixClient(socket_path(), request) {}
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
    for (; count < 2000 && !exchange.stop().stop_requested(); ++count)
      exchange.write(std::string(1 << 16, 'x'));
    events.set_value(count);
  };
  const Conversation conversation(flood, 1s);
  EXPECT_LT(events.get_future().get(), 600);  // 16 MiB in the queue, and as much on its way out
}

/// It would keep its slot meanwhile.
TEST(Streaming, LetsAHandlerEndThoughItsClientHasReadNothing) {
  std::promise<void> ended;
  const Conversation conversation([&](Exchange& exchange) {
    exchange.begin_events(0s);
    for (int i = 0; i < 128; ++i) exchange.write(std::string(1 << 16, '#'));
    ended.set_value();
  });
  EXPECT_EQ(ended.get_future().wait_for(60s), std::future_status::ready);
  EXPECT_EQ(std::ranges::count(conversation.read_until(), '#'), 128 << 16);
}

TEST(Streaming, DropsTheClientThatHasNotReadForLongestWhenRepliesPileUp) {
  constexpr int kReplyBytes = 4 << 20;
  const ServerWithHandler server(
      [](Exchange& exchange) { exchange.reply(200, "text/plain", std::string(kReplyBytes, '#')); },
      {.timeout = 600s, .max_total_body_bytes = 5 * kReplyBytes / 2});
  std::list<test::UnixClient> clients;
  std::vector<long> received;
  for (int i = 0; i < 3; ++i) {
    const std::string start = clients.emplace_back(server.socket_path(), kOnlyRequest).read_until("#");
    received.push_back(std::ranges::count(start, '#'));
  }
  for (int i = 0; const test::UnixClient& client : clients)
    received[i++] += std::ranges::count(client.read_until(), '#');
  EXPECT_THAT(received, testing::ElementsAre(testing::Lt(kReplyBytes), kReplyBytes, kReplyBytes));
}

TEST(Streaming, SkipsAnEmptyLineBeforeARequest) {
  const Conversation conversation(
      [](Exchange& exchange) { exchange.reply(200, "text/plain", "fine"); }, 600s,
      "POST / HTTP/1.1\r\nContent-Length: 1\r\n\r\nx\r\n" + std::string(kOnlyRequest));
  EXPECT_THAT(conversation.read_until(), testing::ContainsRegex("fine.*fine$"));
}

TEST(Streaming, RefusesACodingBeneathTheChunks) {
  const Conversation conversation([](Exchange& exchange) { exchange.reply(200, "text/plain", "fine"); }, 600s,
                                  "POST / HTTP/1.1\r\nTransfer-Encoding: gzip, chunked\r\n\r\n0\r\n\r\n");
  EXPECT_THAT(conversation.read_until("\r\n"), testing::StartsWith("HTTP/1.1 400"));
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
