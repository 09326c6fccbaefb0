#include "checkpoint/http.h"

#include "base/error.h"
#include "checkpoint/files.h"
#include "checkpoint/http_client.h"

namespace fovea {

using namespace std::chrono_literals;

std::string http_get(const std::string& url, std::size_t max_bytes, const std::stop_token& stop) {
  const HttpResponse response = HttpClient(stop).send(
      {.url = url, .stall_timeout = 30s, .total_timeout = 120s, .max_bytes = max_bytes});
  if (response.status != 200) fail("cannot fetch {}: HTTP status {}", printable(url), response.status);
  return response.body;
}

std::string http_post_json(const std::string& url, const std::string& body, const std::stop_token& stop) {
  const HttpResponse response = HttpClient(stop).send({
      .method = HttpMethod::post,
      .url = url,
      .headers = {"Content-Type: application/json", "Expect:"},
      .body = body,
      .max_bytes = std::size_t{1} << 30,
      .should_follow = [](const HttpResponse&) { return false; },
  });
  if (response.status != 200) {
    fail("{} answered with HTTP status {}: {}", printable(url), response.status, printable(response.body));
  }
  return response.body;
}

}  // namespace fovea
