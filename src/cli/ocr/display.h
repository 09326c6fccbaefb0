#pragma once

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
  OcrDisplay(Reporter& reporter, const documents::ReadingJob& job);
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
  const documents::ReadingJob& job_;
  std::mutex mutex_;
  Stopwatch reading_;  ///< since the model began
  double fraction_ = 0;
  bool is_in_line_ = false;  ///< output has left a terminal's cursor in a line, which the bar would erase
  std::jthread thread_;
};

/// Such as 45 s, 12 min or 3 h 20 min.
std::string rough_time(double seconds);

}  // namespace fovea::cli
