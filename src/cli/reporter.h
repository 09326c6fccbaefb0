#pragma once

#include <chrono>
#include <set>
#include <string>
#include <string_view>

#include "fovea/types/download.h"
#include "fovea/types/generation.h"
#include "server/remedies.h"

namespace fovea::cli {

/// Prints `fovea: error: MESSAGE` as one line on standard error.
void report_error(std::string_view message);

/// Notes and progress on standard error: a bar on a terminal, a few plain lines elsewhere.
///
/// Away from a terminal, notes wait until work is under way, so that bad input leaves only its error line.
class Reporter {
 public:
  Reporter();
  Reporter(const Reporter&) = delete;
  Reporter& operator=(const Reporter&) = delete;
  ~Reporter();

  void note(std::string_view text);
  /// For what every turn of a chat would repeat.
  void note_once(const std::string& text);
  /// The next piece of it, on a line that stays open.
  void show_reasoning(std::string_view text);
  void show(const Progress& progress);
  /// `action` is what is being done to the file.
  void show(const DownloadProgress& progress, std::string_view action = "downloading");
  /// Any other step. A `fraction` that falls starts it anew.
  void advance(const std::string& label, double fraction, const std::string& amount);

  /// Prints the notes that were waiting. Later ones are printed at once.
  void release();

  /// Leaves the cursor at the start of an empty line, ready for other output.
  void erase_bar();

 private:
  void draw_bar(double fraction, const std::string& amount);

  bool holding_;
  std::string held_;
  std::set<std::string> noted_;

  std::string label_;  ///< of the step under way
  double fraction_ = 0;
  bool bar_visible_ = false;
  bool is_line_open_ = false;
  std::chrono::steady_clock::time_point drawn_at_;
};

/// The error's message, with its remedies named as flags.
inline std::string in_flags(const Error& error) {
  return error.message(server::as_flag);
}

}  // namespace fovea::cli
