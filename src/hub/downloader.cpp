#include "hub/downloader.h"

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <utility>

#include "base/error.h"
#include "base/files.h"

namespace fovea {
namespace {

constexpr int kMaxRetries = 4;
constexpr std::chrono::milliseconds kFirstPause{250};
// The Hub counts requests in windows of five minutes.
constexpr std::chrono::seconds kLongestPause{301};

std::chrono::seconds seconds_in(std::string_view text) {
  return std::chrono::seconds(leading_number<std::uint32_t>(text));
}

/// The Hub's own header reads `"api";r=0;t=55`: the requests that remain, and the seconds until there are
/// more.
std::chrono::seconds wait_asked_by(const HttpResponse& response) {
  std::string limit = response.header("ratelimit");
  std::erase(limit, ' ');
  constexpr std::string_view kUsedUp = ";r=0;t=";
  const std::size_t at = limit.find(kUsedUp);
  if (response.status != 429 || at == std::string::npos) return seconds_in(response.header("retry-after"));
  return seconds_in(limit.substr(at + kUsedUp.size())) + std::chrono::seconds(1);  // as Python's client does
}

void pause(std::chrono::milliseconds duration, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, duration, [] { return false; });
  throw_if_stopped(stop);
}

void throw_if_transient(const HttpResponse& response) {
  const int status = response.status;
  if (status != 408 && status != 429 && status < 500) return;
  const std::chrono::seconds wait = wait_asked_by(response);
  TransferError error(
      fmt::format("cannot reach {}: HTTP status {}{}{}", response.origin, status,
                  status == 429 ? " (too many requests)" : "",
                  wait.count() > 0 ? fmt::format(", and it asks for a wait of {} s", wait.count()) : ""),
      true);
  error.wait = wait;
  throw error;
}

/// One model may take several Downloaders, but the user should be told only once.
bool is_news(const std::string& refusal) {
  static std::mutex mutex;
  static std::string last;
  const std::lock_guard lock(mutex);
  return std::exchange(last, refusal) != refusal;
}

}  // namespace

HttpResponse Downloader::send(HttpRequest request) {
  request.headers.emplace_back(
      "Accept-Encoding: identity");  // sizes and ranges must count the file's own bytes
  request.stall_timeout = hub_environment::stall_timeout();
  if (token_refusal_.empty()) request.bearer_token = token_.value;
  HttpResponse response = http_.send(request);
  // A CDN never sees the token, so a 401 from it is not about the token.
  if (response.status == 401 && !request.bearer_token.empty() &&
      response.origin == http_origin(request.url)) {
    const std::string message = response.header("x-error-message");
    token_refusal_ = fmt::format(
        "the Hub does not accept your token from {}{}; renew it, as with `hf auth login`, or remove it",
        token_.source, message.empty() ? "" : " (" + printable(message) + ")");
    request.bearer_token.clear();
    response = http_.send(request);
  }
  // After a failure, the caller's error reports the refusal.
  if (response.status < 400 && !token_refusal_.empty() && options_.on_notice && is_news(token_refusal_))
    options_.on_notice(token_refusal_ + "; going on without it");
  has_answered_ = true;
  throw_if_transient(response);
  return response;
}

HttpResponse Downloader::resume(HttpRequest request, const DownloadSink& sink, std::uint64_t end) {
  if (sink.offset > 0 || end > 0)
    request.headers.push_back(
        fmt::format("Range: bytes={}-{}", sink.offset, end > 0 ? std::to_string(end - 1) : ""));
  bool has_started = false;
  request.on_data = [&](const HttpResponse& response, std::string_view piece) {
    // A server that ignores Range sends the file from its start.
    if (!std::exchange(has_started, true))
      sink.start(response,
                 response.header("content-range").starts_with(fmt::format("bytes {}-", sink.offset)));
    sink.append(piece);
  };
  HttpResponse response = send(std::move(request));
  if (response.status != 416) return response;
  sink.start(response, false);
  throw TransferError(response.origin + " answered with HTTP status 416", true);
}

void Downloader::retry(const std::function<void()>& attempt, const std::function<std::uint64_t()>& progress) {
  std::uint64_t furthest = progress ? progress() : 0;
  for (int retries = 0;; ++retries) {
    try {
      return attempt();
    } catch (const TransferError& error) {
      if (progress && progress() > furthest) {
        furthest = progress();
        retries = 0;
      }
      if (retries == kMaxRetries || error.wait > kLongestPause || is_unreachable(error)) throw;
      if (error.wait.count() > 0 && options_.on_notice)
        options_.on_notice(fmt::format("{}; waiting for its rate limit to pass", error.what()));
      pause(std::max<std::chrono::milliseconds>(kFirstPause * (1 << retries), error.wait), options_.stop);
    }
  }
}

}  // namespace fovea
