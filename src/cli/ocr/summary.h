#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include "base/stopwatch.h"
#include "cli/reporter.h"
#include "fovea/documents/job.h"

namespace fovea::cli {

/// What a person needs to know of a run when it ends. Documents are listed by their `index` in the run.
class OcrSummary {
 public:
  explicit OcrSummary(std::size_t documents, Stopwatch stopwatch = {})
      : documents_(documents), stopwatch_(stopwatch) {}

  void add_page(std::size_t index, const std::string& path, const documents::Page& page,
                documents::PageOrigin origin);
  void add_note(std::size_t index, const std::string& line) { notes_.emplace(index, line); }
  /// Returns whether to show the message now. That of a run's only document is left to `finish`.
  bool add_failure(std::size_t index, const std::string& path, const std::string& message);

  bool has_pages() const { return read_ + resumed_ + blank_ > 0; }

  /// Prints the counts, the notes, the blank pages and the pages to check. Then fails if any document did.
  void finish(Reporter& reporter) const;

 private:
  void print(Reporter& reporter) const;

  std::size_t documents_;
  std::size_t read_ = 0;
  std::size_t resumed_ = 0;
  std::size_t blank_ = 0;
  std::size_t pages_to_check_ = 0;
  std::map<std::string, std::vector<int>> blank_pages_;  ///< by document
  std::multimap<std::size_t, std::string> concerns_;
  std::multimap<std::size_t, std::string> notes_;
  std::map<std::size_t, std::string> failed_;
  std::string lone_failure_;
  Stopwatch stopwatch_;
};

}  // namespace fovea::cli
