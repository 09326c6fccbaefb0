#pragma once

#include <functional>
#include <mutex>
#include <stop_token>
#include <string>
#include <string_view>
#include <thread>

#include "base/stopwatch.h"
#include "cli/reporter.h"
#include "fovea/documents/job.h"

namespace fovea::cli {

/// Keeps a run's bar moving from a thread of its own, and out of the way of other text.
/// While it exists, nothing else may use the reporter.
class OcrDisplay {
 public:
  /// The bar is labelled `action`, and counts in `unit`.
  OcrDisplay(Reporter& reporter, std::function<documents::JobProgress()> progress, const char* action,
             const char* unit);
  OcrDisplay(Reporter& reporter, const documents::ReadingJob& job)
      : OcrDisplay(
            reporter, [&job] { return job.progress(); }, "reading", "pages") {}
  ~OcrDisplay();

  void output(std::string_view text);
  void error(std::string_view message);
  void note_once(const std::string& text);

  /// Lets `work`, on any thread, use the reporter. All other output waits for it.
  template <typename Work>
  auto paused_for(const Work& work) {
    const std::lock_guard lock(mutex_);
    return work();
  }

 private:
  void keep_drawing(const std::stop_token& stop);
  void draw();

  Reporter& reporter_;
  std::function<documents::JobProgress()> progress_;
  const char* action_;
  const char* unit_;
  std::mutex mutex_;
  Stopwatch reading_;  ///< since the model began
  double fraction_ = 0;
  bool is_in_line_ = false;  ///< output has left a terminal's cursor in a line, which the bar would erase
  std::jthread thread_;
};

/// Such as 45 s, 12 min or 3 h 20 min.
std::string rough_time(double seconds);

/// Such as 1 page or 2 pages.
std::string count_with_noun(std::size_t count, const char* noun);

}  // namespace fovea::cli
