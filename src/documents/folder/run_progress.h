#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <mutex>
#include <span>
#include <utility>
#include <vector>

#include "fovea/documents/job.h"

namespace fovea::documents {

/// Estimates how far a job has come. Any thread may call it.
class ProgressTracker {
 public:
  /// An input's index and a page's number.
  using PageKey = std::pair<std::size_t, int>;

  explicit ProgressTracker(std::size_t inputs) : is_counted_(inputs) {}

  JobProgress snapshot() const;

  /// Only the first count of each input is used.
  void count(std::size_t input, std::size_t pages);
  bool is_counted(std::size_t input) const;

  /// Follows a page that the model is about to read.
  PageEvents follow(PageKey page);
  /// For every page, read or not.
  void end(PageKey page);

 private:
  struct PageProgress {
    double share = 0;  ///< of the page's work
    int tokens = 0;
  };

  void advance(PageKey page, double share);

  mutable std::mutex mutex_;
  std::vector<bool> is_counted_;
  std::size_t counted_ = 0;
  std::int64_t total_ = 0;
  std::int64_t done_ = 0;
  std::int64_t read_ = 0;
  std::int64_t tokens_ = 0;  ///< of the pages that were read
  std::map<PageKey, PageProgress> in_flight_;
};

/// Counts the chosen pages of the inputs that the run has not yet come to. It belongs on a thread of its own.
void count_pages_ahead(std::span<const JobInput> inputs, const JobOptions& options, ProgressTracker& progress,
                       const std::stop_token& stop, bool reads_video = false);

}  // namespace fovea::documents
