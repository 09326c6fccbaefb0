#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <optional>
#include <string_view>

#include "fovea/documents/pipeline.h"
#include "server/api_error.h"
#include "server/common/endpoints.h"
#include "server/common/job.h"
#include "server/common/reply/parts.h"
#include "server/ocr/ocr_reply.h"
#include "server/ocr/ocr_request.h"

namespace fovea::server {
namespace {

constexpr int kPreviewSide = 1200;
constexpr std::chrono::milliseconds kProgressInterval{250};

/// Tells the client, /metrics and /slots how the reading of one page goes. It belongs to that page's thread.
class PageWatch {
 public:
  PageWatch(Call& call, Slots::SlotTicket& ticket, const OcrRequest& request, int number)
      : call_(call), ticket_(ticket), request_(request), number_(number) {}

  /// They refer to this object.
  documents::PageEvents events() {
    return {.on_page = [this](const RgbImage& page) { send_preview(page); },
            .on_progress = [this](const Progress& progress) { note_progress(progress); },
            .on_token = [this](int count) { note_token(count); },
            .on_attempt = [this](const Completion& answer) { note_attempt(answer); }};
  }

  /// Of all attempts at the page.
  const TokenCounts& usage() const { return usage_; }

 private:
  using Clock = std::chrono::steady_clock;

  void send_preview(const RgbImage& page) {
    if (!request_.previews) return;
    call_.send_event(
        Json::object({{"type", "preview"}, {"number", number_}, {"image", picture_url(page, kPreviewSide)}}));
  }

  void note_progress(const Progress& progress) {
    if (progress.stage == Progress::Stage::reading_prompt) {
      prompt_tokens_ = progress.total;
    } else if (is_due(progress.done == 0 || progress.done == progress.total)) {
      call_.send_event(progress_event("encoding", progress.done).add("total", progress.total));
    }
  }

  void note_token(int count) {
    count_token(count);
    if (is_due(count == 1)) call_.send_event(progress_event("writing", count));
  }

  void count_token(int count) {
    const Clock::time_point now = Clock::now();
    const std::chrono::duration<double> time = now - std::exchange(last_token_, now);
    // The time to the first token counts as prefill.
    call_.service.metrics.count_token(prompt_tokens_ + count, count == 1 ? 0 : time.count());
    ticket_.update([](SlotState& slot) { ++slot.generated; });
  }

  void note_attempt(const Completion& answer) {
    // The reader does not announce a stop token.
    if (answer.finish_reason == FinishReason::stop) count_token(static_cast<int>(answer.tokens.size()));
    call_.service.metrics.count_prompt(answer.prompt_tokens, answer.cached_tokens, answer.prompt_seconds);
    usage_ += {answer.prompt_tokens, answer.cached_tokens, std::ssize(answer.tokens)};
  }

  /// Whether to send progress now. A milestone always goes out.
  bool is_due(bool is_milestone) {
    const Clock::time_point now = Clock::now();
    if (!request_.stream || (!is_milestone && now - last_event_ < kProgressInterval)) return false;
    last_event_ = now;
    return true;
  }

  Json progress_event(std::string_view stage, int done) const {
    return Json::object({{"type", "progress"}, {"number", number_}, {"stage", stage}, {"done", done}});
  }

  Call& call_;
  Slots::SlotTicket& ticket_;
  const OcrRequest& request_;
  int number_;
  int prompt_tokens_ = 0;
  TokenCounts usage_;
  Clock::time_point last_event_;
  Clock::time_point last_token_;
};

// Pages in flight. Fewer get a stream its first page sooner, and more finish the whole document sooner.
constexpr int kStreamedPages = 2;
constexpr int kCollectedPages = 4;

constexpr const char* kNoRoomForPage =
    "not read, since the earlier pages fill --max-total-body-size: ask for it in another request";

std::vector<int> chosen_pages(const OcrRequest& request, int pages, int most) {
  std::vector<int> numbers = blaming_field("pages", [&] { return request.pages.within(pages); });
  for (const auto& [number, page] : request.known_pages) {
    if (number < 1 || number > pages)
      throw ApiError(400, fmt::format("known_pages has page {}, but the file has {}", number, pages),
                     "known_pages");
    if (const auto place = std::ranges::lower_bound(numbers, number);
        place == numbers.end() || *place != number)
      numbers.insert(place, number);
  }
  if (std::ssize(numbers) <= most) return numbers;
  throw ApiError(400,
                 fmt::format("{} pages are more than the {} that --max-pages allows: choose some with pages",
                             numbers.size(), most),
                 "pages");
}

documents::Reader checked_reader(const Model& model, const documents::ReadOptions& options) {
  documents::Reader reader(model, options);
  blaming_field("image_max_tokens", [&] { return reader.render_side(); });
  return reader;
}

/// Handles one request to /v1/ocr, from queueing to the reply.
class OcrHandler {
 public:
  /// Refuses whatever can be known to fail before the model runs.
  OcrHandler(Call& call, OcrBody body)
      : call_(call),
        ticket_(std::in_place, call.service.slots),
        request_(read_ocr_request(call, std::move(body))),
        reader_(checked_reader(call.service.model, request_.reading)),
        upload_(call, std::move(request_.file), request_.password),
        numbers_(chosen_pages(request_, upload_.pages(), call.service.options.max_pages)),
        reply_(call, request_, upload_) {
    if (numbers_.size() > 1 || !request_.known_pages.empty()) return;
    // A picture's damage shows only when it is decoded, and there is no other page to go on with.
    lone_page_ = render(numbers_.front(), call.exchange.stop());
    call.exchange.reserve_request_bytes(lone_page_->pixels.pixels.size());
  }

  void run() {
    reply_.begin(numbers_);
    take_slot(call_, *ticket_,
              {.generation = {.speculate = request_.reading.speculates}, .stream = request_.stream});
    // A page that waited for the others would hold KV blocks that they or other requests may need.
    const documents::PipelineOptions pipeline{.parallel = request_.stream ? kStreamedPages : kCollectedPages,
                                              .decodes_together = false};
    auto next = numbers_.begin();
    const auto next_task = [&] {
      return next == numbers_.end() || reply_.is_full() ? documents::PageTask() : task(*next++);
    };
    documents::run_pages(reader_, next_task, pipeline, call_.exchange.stop());
    for (; next != numbers_.end(); ++next) reply_.add_failure(*next, kNoRoomForPage);
    ticket_.reset();
    reply_.end();
  }

 private:
  documents::RenderedPage render(int number, const std::stop_token& stop) const {
    documents::RenderedPage page;
    upload_.work_on([&] { page = reader_.render(upload_.document(), number, stop); }, stop);
    return page;
  }

  documents::PageTask task(int number) {
    if (request_.known_pages.contains(number)) {
      return [this, number](const documents::ReadPage&, const std::stop_token&) -> documents::Delivery {
        return [this, number] { reply_.add_page(request_.known_pages.extract(number).mapped(), {}); };
      };
    }
    return
        [this, number](const documents::ReadPage& read, const std::stop_token& stop) -> documents::Delivery {
          PageWatch watch(call_, *ticket_, request_, number);
          try {
            documents::Page page =
                read(lone_page_ ? std::move(*lone_page_) : render(number, stop), watch.events());
            return [this, page = std::move(page), usage = watch.usage()] { reply_.add_page(page, usage); };
          } catch (const Cancelled&) {
            throw;
          } catch (const EngineFailure&) {
            throw;
          } catch (const Error& error) {
            return [this, number, message = client_message(error)] { reply_.add_failure(number, message); };
          }
        };
  }

  Call& call_;
  std::optional<Slots::SlotTicket> ticket_;
  OcrRequest request_;
  const documents::Reader reader_;
  const Upload upload_;
  const std::vector<int> numbers_;
  std::optional<documents::RenderedPage> lone_page_;
  OcrReply reply_;
};

}  // namespace

void post_ocr(RouterCall& call) {
  OcrBody body = take_ocr_body(call.exchange);
  std::string name = body.fields["model"].short_text(kLongestModelName);
  if (name.empty()) name = call.query("model");
  if (name.starts_with("mistral-ocr")) name.clear();  // its clients cannot always name another
  call.answer_with({.name = name, .reads_documents = true}, [&](Call& routed) {
    // Made apart from its run, so that the body is freed before the wait for a slot.
    OcrHandler handler(routed, std::move(body));
    handler.run();
  });
}

}  // namespace fovea::server
