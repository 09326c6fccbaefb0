#include "net/http.h"

#include "checkpoint/scripted_server.h"
#include "net/http_client.h"
#include "support/helpers.h"

namespace fovea {
namespace {

using test::fails_with;
using test::reply;
using test::ScriptedServer;
using testing::HasSubstr;

std::string redirect_to(const std::string& location) {
  return reply(302, "a body longer than the limit", "Location: " + location + "\r\n");
}

TEST(Http, GetsABodyThroughRedirects) {
  const ScriptedServer server({redirect_to("/moved"), reply(200, "pixels")});
  EXPECT_EQ(http_get(server.url() + "/a.png", 6), "pixels");
  EXPECT_THAT(server.received(), AllOf(HasSubstr("GET /moved "), HasSubstr("User-Agent: fovea/")));
}

TEST(Http, RefusesAnythingButAWholeBodyWithinTheLimit) {
  const std::string whole = reply(200, "pixels");
  const ScriptedServer server(
      {reply(404, std::string(100000, 'x')), whole, whole.substr(0, whole.size() - 1)});
  EXPECT_THAT([&] { http_get(server.url(), 6); }, fails_with("HTTP status 404"));
  EXPECT_THAT([&] { http_get(server.url(), 5); }, fails_with("larger than the limit of 5 bytes"));
  EXPECT_THAT([&] { http_get(server.url(), 6); }, fails_with("cannot reach " + server.url()));
}

TEST(Http, RefusesHeadersWithoutEnd) {
  std::string lines;
  for (int i = 0; i < 2800; ++i) lines += fmt::format("X-{:04}: {:090}\r\n", i, 0);
  const ScriptedServer server({reply(200, "pixels", lines)});
  EXPECT_THAT([&] { http_get(server.url(), 6); }, fails_with("more than 256 KiB of headers"));
}

TEST(Http, PassesOnAFailureToJudgeAnAddress) {
  const ScriptedServer server({reply(200, "pixels")});
  const auto fail_to_judge = [](const std::string&) -> bool { throw std::bad_alloc(); };
  EXPECT_THROW(HttpClient({}).send({.url = server.url(), .may_connect = fail_to_judge}), std::bad_alloc);
}

TEST(Http, AsksAboutTheAddressAgainAfterARedirect) {
  const ScriptedServer second({reply(200, "pixels")});
  const ScriptedServer first({redirect_to(second.url())});
  std::vector<std::string> asked;
  const auto only_the_first = [&](const std::string& address) {
    asked.push_back(address);
    return asked.size() == 1;
  };
  EXPECT_THROW(HttpClient({}).send({.url = first.url(), .may_connect = only_the_first}), FetchRefused);
  EXPECT_THAT(asked, testing::ElementsAre("127.0.0.1", "127.0.0.1"));
  EXPECT_EQ(second.received(), "");
}

TEST(Http, SpeaksNoOtherProtocol) {
  const test::TemporaryFolder folder;
  const std::string file = "file://" + folder.write("a.png", "pixels").string();
  const ScriptedServer server({redirect_to(file)});
  for (const std::string& url : {file, server.url(), server.url().substr(sizeof("http:/")), std::string()}) {
    EXPECT_THAT([&] { http_get(url, 100); }, fails_with("is not a valid http or https URL")) << url;
  }
}

TEST(Http, LeavesARedirectLoop) {
  const ScriptedServer server(std::vector(20, redirect_to("/")));
  EXPECT_THAT([&] { http_get(server.url(), 6); }, fails_with("redirects more than"));
}

TEST(Http, StopsWhileTheServerIsSilent) {
  const ScriptedServer server({});
  std::stop_source stop;
  const std::jthread stopper([&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
    stop.request_stop();
  });
  EXPECT_THROW(http_post_json(server.url(), "{}", stop.get_token()), Cancelled);
}

TEST(Http, PostsJson) {
  const ScriptedServer server({reply(200, "[2]"), reply(400, "too\nlong")});
  EXPECT_EQ(http_post_json(server.url(), "[1]"), "[2]");
  EXPECT_THAT(server.received(),
              AllOf(testing::StartsWith("POST / "), HasSubstr("Content-Type: application/json"),
                    testing::EndsWith("\r\n\r\n[1]")));
  EXPECT_THAT([&] { http_post_json(server.url(), "[1]"); }, fails_with("HTTP status 400: too long"));
}

}  // namespace
}  // namespace fovea
