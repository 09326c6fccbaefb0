#include "net/http.h"

#include <algorithm>

#include "base/error.h"
#include "base/files.h"
#include "base/strings.h"
#include "net/http_client.h"

namespace fovea {
namespace {

using namespace std::chrono_literals;

std::string get_body(HttpRequest request, const std::stop_token& stop) {
  request.decompresses = true;
  HttpResponse response = HttpClient(stop).send(request);
  if (response.status != 200)
    fail("cannot fetch {}: HTTP status {}", printable(request.url), response.status);
  return std::move(response.body);
}

void check_host(const std::string& url, const std::vector<std::string>& allowed_hosts) {
  if (std::ranges::any_of(allowed_hosts, [&](const std::string& host) { return has_host(url, host); }))
    return;
  throw FetchRefused(fmt::format("{} is not among the allowed hosts", printable(http_origin(url))));
}

}  // namespace

// libcurl refuses a space in a URL, so it is escaped as a browser would.
std::string http_get(const std::string& url, std::size_t max_bytes, const std::stop_token& stop) {
  return get_body(
      {.url = replaced(url, " ", "%20"), .stall_timeout = 30s, .total_timeout = 120s, .max_bytes = max_bytes},
      stop);
}

std::string http_get_guarded(const std::string& url, const FetchOptions& options) {
  HttpRequest request{.url = replaced(url, " ", "%20"),
                      .total_timeout = options.timeout,
                      .max_bytes = options.max_bytes,
                      .on_bytes = options.on_bytes};
  if (!options.allowed_hosts.empty()) {
    check_host(request.url, options.allowed_hosts);
    request.should_follow = [&options](const HttpResponse& response) {
      check_host(response.redirect, options.allowed_hosts);
      return true;
    };
  } else if (!options.allow_private_addresses) {
    request.may_connect = is_public_address;
  }
  return get_body(std::move(request), options.stop);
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
