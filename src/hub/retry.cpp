#include "hub/retry.h"

#include <algorithm>
#include <charconv>
#include <condition_variable>
#include <mutex>

#include "base/error.h"

namespace fovea {
namespace {

constexpr int kMaxRetries = 4;
constexpr std::chrono::milliseconds kFirstPause{250};
// The Hub counts requests in windows of five minutes.
constexpr std::chrono::seconds kLongestPause{301};

/// 0 unless it is a number.
std::chrono::seconds seconds_in(std::string_view text) {
  std::uint32_t seconds = 0;
  std::from_chars(text.data(), text.data() + text.size(), seconds);
  return std::chrono::seconds(seconds);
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

}  // namespace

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

void retry_transfer(const std::function<void()>& attempt, const std::function<std::uint64_t()>& progress,
                    const std::function<bool(const TransferError&)>& is_hopeless,
                    const DownloadOptions& options) {
  std::uint64_t furthest = progress ? progress() : 0;
  for (int retries = 0;; ++retries) {
    try {
      return attempt();
    } catch (const TransferError& error) {
      if (progress && progress() > furthest) {
        furthest = progress();
        retries = 0;
      }
      if (retries == kMaxRetries || error.wait > kLongestPause || is_hopeless(error)) throw;
      if (error.wait.count() > 0 && options.on_notice)
        options.on_notice(fmt::format("{}; waiting for its rate limit to pass", error.what()));
      pause(std::max<std::chrono::milliseconds>(kFirstPause * (1 << retries), error.wait), options.stop);
    }
  }
}

}  // namespace fovea
