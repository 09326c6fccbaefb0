#include "documents/source/renderer.h"

#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>

#include "base/error.h"

namespace fovea::documents {
namespace {

constexpr std::size_t kLongestReplyHead = std::size_t{16} << 20;

/// A server's queue may hold hundreds of open documents, and each process may hold much memory.
constexpr int kMostKeptProcesses = 8;
std::atomic<int> kept_process_count = 0;

struct KeptProcess : RendererProcess {
  KeptProcess(const FileDescriptor& file, const OpenOptions& options) : RendererProcess(file, options) {
    ++kept_process_count;
  }
  ~KeptProcess() { --kept_process_count; }
};

[[noreturn]] void fail_as_out_of_time(std::chrono::seconds limit) {
  fail("the PDF renderer ran out of time (its limit is {} s)", limit.count());
}

std::vector<std::uint8_t> read_to_end(const FileDescriptor& pipe, std::size_t most_bytes,
                                      std::chrono::seconds time_limit, const std::stop_token& stop) {
  using Clock = std::chrono::steady_clock;
  std::vector<std::uint8_t> bytes;
  std::array<std::uint8_t, 65536> buffer;
  Clock::duration spent{};
  for (Clock::time_point last = Clock::now();;) {
    throw_if_stopped(stop);
    if (spent >= time_limit) fail_as_out_of_time(time_limit);
    if (pollfd arrival{pipe.get(), POLLIN, 0}; poll(&arrival, 1, 20) > 0) {
      const ssize_t count = read(pipe.get(), buffer.data(), buffer.size());
      if (count == 0 || (count < 0 && errno != EINTR)) return bytes;
      if (count > 0) bytes.insert(bytes.end(), buffer.begin(), buffer.begin() + count);
    }
    if (bytes.size() > most_bytes) throw Error("the PDF renderer wrote more than a page can hold");
    // Time that we spend suspended, as by Ctrl-Z, is not the renderer's.
    const Clock::time_point now = Clock::now();
    spent += std::min<Clock::duration>(now - std::exchange(last, now), std::chrono::seconds(1));
  }
}

/// None unless it is whole.
std::optional<RenderReply> parse_renderer_reply(std::vector<std::uint8_t> bytes) {
  const auto line_end = std::ranges::find(bytes, '\n');
  if (line_end == bytes.end()) return std::nullopt;
  nlohmann::json head = nlohmann::json::parse(bytes.begin(), line_end, nullptr, false);
  bytes.erase(bytes.begin(), line_end + 1);
  if (!head.is_object() || head.value("bytes", std::size_t{0}) != bytes.size()) return std::nullopt;
  return RenderReply{std::move(head), std::move(bytes)};
}

}  // namespace

RenderReply Renderer::ask(const pdf::RenderRequest& request, const std::stop_token& stop) const {
  throw_if_stopped(stop);
  if (const std::shared_ptr<const RendererProcess> kept = kept_process()) {
    if (std::optional<RenderReply> reply = ask_process(*kept, request, stop)) return std::move(*reply);
    const std::lock_guard lock(mutex_);
    if (kept_ == kept) kept_.reset();
  }
  // This process serves only this request, so if it dies too, this page is the cause.
  RendererProcess own(file_, options_);
  std::optional<RenderReply> reply = ask_process(own, request, stop);
  if (!reply) fail_as_dead(own.end());
  return std::move(*reply);
}

std::shared_ptr<const RendererProcess> Renderer::kept_process() const {
  const std::lock_guard lock(mutex_);
  if (!kept_ && kept_process_count < kMostKeptProcesses)
    kept_ = std::make_shared<KeptProcess>(file_, options_);
  return kept_;
}

std::optional<RenderReply> Renderer::ask_process(const RendererProcess& process,
                                                 const pdf::RenderRequest& request,
                                                 const std::stop_token& stop) const {
  const std::size_t roomy_side = static_cast<std::size_t>(request.side) + 8;
  std::optional<RenderReply> reply = parse_renderer_reply(read_to_end(
      process.send(request), kLongestReplyHead + 3 * roomy_side * roomy_side, options_.time_limit, stop));
  if (!reply) return std::nullopt;
  if (reply->head.contains("error")) throw Error(reply->head["error"].get<std::string>());
  if (!reply->head.contains("status")) return reply;
  // A service manager signals all of our processes at once, and a worker may be the first to notice.
  const int status = reply->head["status"];
  if (WIFSIGNALED(status) && (WTERMSIG(status) == SIGINT || WTERMSIG(status) == SIGTERM)) return std::nullopt;
  fail_as_dead(status);
}

void Renderer::fail_as_dead(int status) const {
  if (WIFSIGNALED(status) && WTERMSIG(status) == SIGXCPU) fail_as_out_of_time(options_.time_limit);
  if (WIFSIGNALED(status)) fail("the PDF renderer crashed (signal {})", WTERMSIG(status));
  if (WEXITSTATUS(status) == pdf::kOutOfMemory)
    fail("the PDF renderer ran out of memory (its limit is {} MiB)", options_.memory_limit >> 20);
  fail("the PDF renderer failed (status {}); is fovea-pdf of the same release as fovea?",
       WEXITSTATUS(status));
}

}  // namespace fovea::documents
