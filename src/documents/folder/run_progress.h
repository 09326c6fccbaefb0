#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "documents/reader.h"

namespace fovea::documents {

/// How far a run has come. Any thread may call it.
class RunProgress {
 public:
  struct Snapshot {
    std::int64_t done = 0;
    std::int64_t total = 0;
    bool is_total_final = false;
    double read = 0;  ///< pages' worth of the model's work, the pages in flight included
    double left = 0;
  };

  /// An input's index and a page's number.
  using PageKey = std::pair<std::size_t, int>;

  explicit RunProgress(std::size_t inputs) : is_counted_(inputs) {}

  Snapshot snapshot() const;

  /// The first count of an input stands.
  void count(std::size_t input, std::size_t pages);
  bool is_counted(std::size_t input) const;

  /// Follows a page that the model is about to read.
  PageEvents follow(PageKey page);
  /// For every page, read or not.
  void end(PageKey page);

 private:
  struct Flight {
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
  std::map<PageKey, Flight> flights_;
};

}  // namespace fovea::documents
