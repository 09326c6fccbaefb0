// Memory runs out at any point between a client's connection and its end.

#include <gmock/gmock.h>

#include <set>

#include "base/mapped_file.h"
#include "engine/tiny.h"
#include "faults/failing_heap.h"
#include "server/http/http_server.h"
#include "server/log.h"
#include "server/media/base64.h"
#include "server/routes.h"
#include "server/unix_client.h"
#include "support/helpers.h"

namespace fovea::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::EndsWith;
using testing::HasSubstr;

std::string chat_request(bool is_streamed) {
  const std::string body =
      R"({"messages":[{"role":"user","content":[{"type":"text","text":"What is it?"},)"
      R"({"type":"image_url","image_url":{"url":")" +
      server::data_url("image/png", read_file(data_path("images/plain.png"))) +
      R"("}}]}],"max_tokens":3,"temperature":0,"ignore_eos":true,"logprobs":true,"cache_prompt":false,)"
      R"("top_logprobs":0,"image_max_tokens":32,"stream":)" +
      (is_streamed ? "true}" : "false}");
  return "POST /v1/chat/completions HTTP/1.1\r\nConnection: close\r\nContent-Length: " +
         std::to_string(body.size()) + "\r\n\r\n" + body;
}

std::vector<std::string> logprobs_in(const std::string& reply) {
  std::vector<std::string> found;
  for (std::size_t at = 0; (at = reply.find("\"logprob\":", at + 1)) != std::string::npos;)
    found.push_back(reply.substr(at, reply.find(',', at) - at));
  return found;
}

enum class Outcome : std::uint8_t { answered, refused, error_event, hung_up };

/// Fails the test for a reply that could be taken for what it is not.
Outcome outcome_of(const std::string& reply, const std::vector<std::string>& usual) {
  if (reply.empty()) return Outcome::hung_up;
  const std::string body = reply.substr(reply.find("\r\n\r\n") + 4);
  if (reply.find("text/event-stream") == std::string::npos) {
    EXPECT_THAT(reply, HasSubstr("Content-Length: " + std::to_string(body.size()) + "\r\n"));
  } else if (!body.ends_with("\r\n0\r\n\r\n") && body != "0\r\n\r\n") {
    return Outcome::hung_up;
  } else if (body.find("data: {\"error\":") != std::string::npos) {
    EXPECT_THAT(body, AllOf(HasSubstr("\"code\":500"), Not(HasSubstr("[DONE]"))));
    return Outcome::error_event;
  }
  if (reply.starts_with("HTTP/1.1 200")) {
    EXPECT_EQ(logprobs_in(body), usual);
    return Outcome::answered;
  }
  EXPECT_THAT(reply, AllOf(ContainsRegex("^HTTP/1.1 50[03]"), HasSubstr("application/json")));
  EXPECT_THAT(body, AllOf(ContainsRegex("^\\{\"error\":\\{\"code\":50[03],\"message\""), EndsWith("}}")));
  return Outcome::refused;
}

class ServerOutOfMemory : public testing::TestWithParam<Shortage> {
 protected:
  /// The limits are so low that a few lost places, connections or bodies would get a request refused.
  ServerOutOfMemory()
      : routes_(server::make_routes(model_,
                                    {.aliases = {"tiny"}, .parallel = 1, .max_queue = 2, .metrics = true})),
        server_(
            {.host = socket_, .max_connections = 4, .max_total_body_bytes = 4 * chat_request(true).size()}) {
    const server::Log log(false);
    server_.start([this](server::Exchange&) -> server::Handler { return std::ref(routes_); }, [](int) {});
  }

  std::string send(const std::string& request) const { return UnixClient(socket_, request).read_until(); }

  std::set<Outcome> sweep_over(const std::string& request, int stride) const {
    const std::vector<std::string> usual = logprobs_in(send(request));
    EXPECT_EQ(usual.size(), 3);
    std::set<Outcome> outcomes;
    sweep(stride, [&](long allocation) {
      const std::string reply = [&] {
        const FailingHeap heap(allocation, GetParam());
        return send(request);
      }();
      outcomes.insert(outcome_of(reply, usual));
      EXPECT_EQ(outcome_of(send(request), usual), Outcome::answered);
    });
    EXPECT_THAT(send("GET /metrics HTTP/1.1\r\nConnection: close\r\n\r\n"),
                AllOf(HasSubstr("\nllamacpp:requests_processing 0"), HasSubstr("\nfovea:kv_bytes 0")));
    return outcomes;
  }

 private:
  const Spared client_;
  const TemporaryFolder folder_;
  const std::string socket_ = folder_.path() / "s.sock";
  const Model model_ = load_tiny("smolvlm", {.threads = 2});
  const server::Handler routes_;
  server::HttpServer server_;
};

TEST_P(ServerOutOfMemory, InAWholeReply) {
  EXPECT_THAT(sweep_over(chat_request(false), 59), testing::Contains(Outcome::refused));
}

TEST_P(ServerOutOfMemory, InAStream) {
  EXPECT_THAT(sweep_over(chat_request(true), 61), testing::Contains(Outcome::refused));
}

/// Nearly all of its allocations are the transport's.
TEST_P(ServerOutOfMemory, InAShortRequest) {
  const std::string request = "GET /health HTTP/1.1\r\nConnection: close\r\n\r\n";
  sweep(1, [&](long allocation) {
    const std::string reply = [&] {
      const FailingHeap heap(allocation, GetParam());
      return send(request);
    }();
    outcome_of(reply, {});
    EXPECT_THAT(send(request), EndsWith("{\"status\":\"ok\"}"));
  });
}

INSTANTIATE_TEST_SUITE_P(Server, ServerOutOfMemory, testing::Values(Shortage::once, Shortage::lasting),
                         [](const auto& shortage) { return shortage.index == 0 ? "once" : "lasting"; });

}  // namespace
}  // namespace fovea::test
