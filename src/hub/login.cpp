#include "hub/login.h"

#include <fmt/core.h>

#include <mutex>
#include <utility>

#include "base/files.h"

namespace fovea {
namespace {

/// Getting one model takes several logins, and the user needs telling once.
bool is_news(const std::string& refusal) {
  static std::mutex mutex;
  static std::string last;
  const std::lock_guard lock(mutex);
  return std::exchange(last, refusal) != refusal;
}

}  // namespace

HttpResponse HubLogin::send(HttpClient& http, HttpRequest request) {
  if (refusal_.empty()) request.bearer_token = token_.value;
  HttpResponse response = http.send(request);
  // A CDN never sees the token, so its refusals say nothing of it.
  if (response.status == 401 && !request.bearer_token.empty() &&
      response.origin == http_origin(request.url)) {
    const std::string message = response.header("x-error-message");
    refusal_ = fmt::format(
        "the Hub does not accept your token from {}{}; renew it, as with `hf auth login`, or remove it",
        token_.source, message.empty() ? "" : " (" + printable(message) + ")");
    request.bearer_token.clear();
    response = http.send(request);
  }
  // After a failure, the error says it.
  if (response.status < 400 && !refusal_.empty() && options_.on_notice && is_news(refusal_))
    options_.on_notice(refusal_ + "; going on without it");
  return response;
}

std::string HubLogin::advice() const {
  return token_.value.empty() ? "set HF_TOKEN"
                              : fmt::format("check that your token ({}) gives access to it", token_.source);
}

}  // namespace fovea
