#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <stop_token>
#include <vector>

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/gate.h"
#include "documents/json_integer.h"
#include "documents/source/page_source.h"
#include "documents/source/render_reply.h"
#include "documents/source/renderer_process.h"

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

std::optional<RenderReply> read_renderer_reply(const FileDescriptor& pipe, std::size_t most_bytes,
                                               std::chrono::seconds time_limit, const std::stop_token& stop) {
  RenderReplyParser parser(most_bytes);
  ReplyReader reader(kPdfRenderer, pipe, time_limit, stop);
  std::array<std::uint8_t, 65536> buffer;
  while (const std::size_t count = reader.read_some(buffer)) parser.add(std::span(buffer).first(count));
  return parser.finish();
}

/// Sends requests about one PDF to fovea-pdf, and restarts it if it dies. Any thread may use it. Errors
/// name the cause only.
class Renderer {
 public:
  Renderer(FileDescriptor file, OpenOptions options) : file_(std::move(file)), options_(std::move(options)) {}

  RenderReply ask(const pdf::RenderRequest& request, const std::stop_token& stop) const {
    throw_if_stopped(stop);
    if (const std::shared_ptr<const RendererProcess> kept = kept_process()) {
      if (std::optional<RenderReply> reply = ask_process(*kept, request, stop)) return std::move(*reply);
      const std::lock_guard lock(mutex_);
      if (kept_ == kept) kept_.reset();
    }
    // This process serves only this request, so if it dies too, this page is the cause.
    return ask_own_process(request, stop);
  }

  /// Writing takes far less for a page than rendering, so the time limit is for every 20 of the `pages`.
  void write(pdf::RenderRequest::Kind kind, const FileDescriptor& plan, int pages,
             const std::stop_token& stop) const {
    OpenOptions options = options_;
    options.time_limit *= 1 + pages / 20;
    try {
      Renderer(above_standard_streams(file_, "open", "the file"), options)
          .ask_own_process({kind}, stop, &plan);
    } catch (const nlohmann::json::exception&) {
      fail_as_garbled_reply();
    }
  }

 private:
  RenderReply ask_own_process(const pdf::RenderRequest& request, const std::stop_token& stop,
                              const FileDescriptor* plan = nullptr) const {
    RendererProcess own(file_, options_, plan);
    std::optional<RenderReply> reply = ask_process(own, request, stop);
    if (!reply) fail_as_dead(own.end());
    return std::move(*reply);
  }

  /// Null while too many other documents keep one.
  std::shared_ptr<const RendererProcess> kept_process() const {
    const std::lock_guard lock(mutex_);
    if (!kept_ && kept_process_count < kMostKeptProcesses)
      kept_ = std::make_shared<KeptProcess>(file_, options_);
    return kept_;
  }

  /// None if the process died.
  std::optional<RenderReply> ask_process(const RendererProcess& process, const pdf::RenderRequest& request,
                                         const std::stop_token& stop) const {
    const std::size_t roomy_side = static_cast<std::size_t>(request.side) + 8;
    const std::size_t most_pixels = roomy_side * std::max<std::size_t>(roomy_side, pdf::kTallestPage / 2);
    std::optional<RenderReply> reply = read_renderer_reply(
        process.send(request), kLongestReplyHead + 3 * most_pixels, options_.time_limit, stop);
    if (!reply) return std::nullopt;
    if (reply->head.contains("error")) throw Error(reply->head["error"].get<std::string>());
    if (!reply->head.contains("status")) return reply;
    // A service manager signals all of our processes at once, and a worker may be the first to notice.
    const int status = json_integer(reply->head["status"]);
    if (WIFSIGNALED(status) && (WTERMSIG(status) == SIGINT || WTERMSIG(status) == SIGTERM))
      return std::nullopt;
    fail_as_dead(status);
  }

  [[noreturn]] void fail_as_dead(int status) const {
    fovea::fail_as_dead(kPdfRenderer, status, {options_.time_limit, options_.memory_limit});
  }

  FileDescriptor file_;
  OpenOptions options_;
  mutable std::mutex mutex_;
  mutable std::shared_ptr<const RendererProcess> kept_;
};

class PdfDocument final : public PageSource {
 public:
  PdfDocument(FileDescriptor file, const OpenOptions& options, const std::stop_token& stop)
      : renderer_(std::move(file), options) {
    pages_ = ask<int>({Kind::count}, stop,
                      [](const RenderReply& reply) { return json_integer(reply.head.at("pages")); });
    if (pages_ < 1) fail_as_garbled_reply();
  }

  int pages() const override { return pages_; }

 private:
  using Kind = pdf::RenderRequest::Kind;

  /// A page's text is wanted by the two pages after it, often at once, to find their running headers.
  struct RecentText {
    Gate gate{1};
    int number = 0;
    std::string text;
  };

  RenderedPage draw(int number, int side, const std::stop_token& stop) const override {
    return ask<RenderedPage>({Kind::draw, number, side}, stop,
                             [&](RenderReply reply) { return drawn_page(std::move(reply), side); });
  }

  std::string read_text(int number, const std::stop_token& stop) const override {
    RecentText& recent = recent_texts_[number % recent_texts_.size()];
    const Gate::Permit permit(recent.gate, stop);
    if (recent.number != number) {
      recent.text = ask<std::string>({Kind::text, number}, stop, [](const RenderReply& reply) {
        return reply.head.at("text").get<std::string>();
      });
      recent.number = number;
    }
    return recent.text;
  }

  std::optional<PageLayer> read_layer(int number, const std::stop_token& stop) const override {
    return ask<PageLayer>({Kind::layer, number}, stop, listed_layer);
  }

  void write_searchable(const FileDescriptor& plan, const std::stop_token& stop) const override {
    renderer_.write(Kind::write_copy, plan, pages_, stop);
  }

  /// The renderer has parsed an untrusted file, so its reply is not trusted either.
  template <typename Result, typename Read>
  Result ask(const pdf::RenderRequest& request, const std::stop_token& stop, const Read& read) const {
    try {
      return read(renderer_.ask(request, stop));
    } catch (const nlohmann::json::exception&) {
      fail_as_garbled_reply();
    }
  }

  Renderer renderer_;
  int pages_ = 0;
  mutable std::array<RecentText, 16> recent_texts_;
};

}  // namespace

void write_planned_pictures(const FileDescriptor& plan, int pages, const std::stop_token& stop) {
  const FileDescriptor no_document(open("/dev/null", O_RDONLY | O_CLOEXEC));
  Renderer(above_standard_streams(no_document, "open", "/dev/null"), {})
      .write(pdf::RenderRequest::Kind::write_pictures, plan, pages, stop);
}

std::shared_ptr<const PageSource> open_pdf(FileDescriptor file, const OpenOptions& options,
                                           const std::stop_token& stop) {
  return std::make_shared<PdfDocument>(std::move(file), options, stop);
}

}  // namespace fovea::documents
