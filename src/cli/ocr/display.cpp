#include "cli/ocr/display.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <condition_variable>

#include "cli/streams.h"

namespace fovea::cli {
namespace {

constexpr auto kPageBarInterval = std::chrono::milliseconds(200);
constexpr double kPagesForEstimate = 0.2;

}  // namespace

OcrDisplay::OcrDisplay(Reporter& reporter, std::function<documents::JobProgress()> progress,
                       const char* action, const char* unit)
    : reporter_(reporter),
      progress_(std::move(progress)),
      action_(action),
      unit_(unit),
      thread_([this](const std::stop_token& stop) { keep_drawing(stop); }) {}

OcrDisplay::~OcrDisplay() {
  thread_.request_stop();
  thread_.join();
  reporter_.erase_bar();
}

void OcrDisplay::output(std::string_view text) {
  const std::lock_guard lock(mutex_);
  if (!text.empty() && isatty(STDOUT_FILENO) != 0) {
    reporter_.erase_bar();
    is_in_line_ = !text.ends_with('\n');
  }
  write_output(text);
}

void OcrDisplay::error(std::string_view message) {
  const std::lock_guard lock(mutex_);
  reporter_.erase_bar();
  report_error(message);
}

void OcrDisplay::note_once(const std::string& text) {
  const std::lock_guard lock(mutex_);
  reporter_.release();
  reporter_.note_once(text);
}

void OcrDisplay::keep_drawing(const std::stop_token& stop) {
  std::condition_variable_any sleep;
  std::unique_lock lock(mutex_);
  while (!stop.stop_requested()) {
    if (!is_in_line_) draw();
    sleep.wait_for(lock, stop, kPageBarInterval, [] { return false; });
  }
}

void OcrDisplay::draw() {
  const documents::JobProgress now = progress_();
  if (now.read == 0) {
    reading_ = {};
  } else {
    reporter_.release();
  }
  std::string amount = fmt::format("{}/{}{} {}", now.done, now.total, now.is_total_final ? "" : "+", unit_);
  if (now.is_total_final && now.total > 0) {
    fraction_ = std::max(fraction_, 1 - now.left / static_cast<double>(now.total));
    if (now.read >= kPagesForEstimate && now.left > 0) {
      amount += fmt::format(", {} left", rough_time(reading_.seconds() * now.left / now.read));
    }
  }
  reporter_.advance(action_, fraction_, amount);
}

std::string rough_time(double seconds) {
  if (seconds < 100) return fmt::format("{:.0f} s", std::ceil(seconds));
  const long minutes = std::lround(seconds / 60);
  return minutes < 60 ? fmt::format("{} min", minutes)
                      : fmt::format("{} h {} min", minutes / 60, minutes % 60);
}

std::string count_with_noun(std::size_t count, const char* noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace fovea::cli
