#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include "base/stopwatch.h"
#include "cli/reporter.h"
#include "documents/folder/run.h"

namespace fovea::cli {

/// What a person needs to know of a run when it ends.
class OcrSummary {
 public:
  explicit OcrSummary(std::size_t documents) : documents_(documents) {}

  void add_page(const documents::Input& input, const documents::Page& page, documents::PageOrigin origin);
  void add_failure(const documents::Input& input);

  /// The counts, the blank pages and the pages to check. Nothing if there was no page.
  void print(Reporter& reporter) const;

  /// One line that names the documents that failed. Empty if none did.
  std::string failures() const;

 private:
  std::size_t documents_;
  std::size_t read_ = 0;
  std::size_t resumed_ = 0;
  std::size_t blank_ = 0;
  std::size_t pages_to_check_ = 0;
  std::map<std::string, std::vector<int>> blank_pages_;  ///< by document
  std::vector<std::string> concerns_;
  std::vector<std::string> failed_;
  Stopwatch stopwatch_;
};

}  // namespace fovea::cli
