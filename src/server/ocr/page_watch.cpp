#include "server/ocr/page_watch.h"

namespace fovea::server {
namespace {

constexpr int kPreviewSide = 1200;
constexpr std::chrono::milliseconds kProgressInterval{250};

}  // namespace

documents::PageEvents PageWatch::events() {
  return {.on_page = [this](const RgbImage& page) { send_preview(page); },
          .on_progress = [this](const Progress& progress) { note_progress(progress); },
          .on_token = [this](int count) { note_token(count); },
          .on_attempt = [this](const Completion& answer) { note_attempt(answer); }};
}

void PageWatch::send_preview(const RgbImage& page) {
  if (!request_.previews) return;
  call_.send_event(
      Json::object({{"type", "preview"}, {"number", number_}, {"image", picture_url(page, kPreviewSide)}}));
}

void PageWatch::note_progress(const Progress& progress) {
  if (progress.stage == Progress::Stage::reading_prompt) {
    prompt_tokens_ = progress.total;
  } else if (is_due(progress.done == 0 || progress.done == progress.total)) {
    call_.send_event(progress_event("encoding", progress.done).add("total", progress.total));
  }
}

void PageWatch::note_token(int count) {
  count_token(count);
  if (is_due(count == 1)) call_.send_event(progress_event("writing", count));
}

void PageWatch::count_token(int count) {
  const Clock::time_point now = Clock::now();
  const std::chrono::duration<double> time = now - std::exchange(last_token_, now);
  // The time to the first token counts as prefill.
  call_.service.metrics.count_token(prompt_tokens_ + count, count == 1 ? 0 : time.count());
  ticket_.update([](SlotState& slot) { ++slot.generated; });
}

void PageWatch::note_attempt(const Completion& answer) {
  // The reader does not announce a stop token.
  if (answer.finish_reason == FinishReason::stop) count_token(static_cast<int>(answer.tokens.size()));
  call_.service.metrics.count_prompt(answer.prompt_tokens, answer.cached_tokens, answer.prompt_seconds);
  usage_ += {answer.prompt_tokens, answer.cached_tokens, std::ssize(answer.tokens)};
}

bool PageWatch::is_due(bool is_milestone) {
  const Clock::time_point now = Clock::now();
  if (!request_.stream || (!is_milestone && now - last_event_ < kProgressInterval)) return false;
  last_event_ = now;
  return true;
}

Json PageWatch::progress_event(std::string_view stage, int done) const {
  return Json::object({{"type", "progress"}, {"number", number_}, {"stage", stage}, {"done", done}});
}

}  // namespace fovea::server
