#pragma once

#include <memory>
#include <mutex>
#include <vector>

namespace fovea {

/// The number of a page in the cache. The page goes back to its pool with the last copy.
using Page = std::shared_ptr<const int>;

/// The pages that hold the same rows, one for each group of layers. A windowed group's may be null.
using Sheet = std::vector<Page>;

/// Hands out pages. The lowest returned one is used again first: it has memory already, and a GPU reads
/// neighbouring pages in place.
class PagePool : public std::enable_shared_from_this<PagePool> {
 public:
  /// `windows` has, for each group of layers, how many rows back it sees; 0 for all.
  explicit PagePool(std::vector<int> windows) : windows_(std::move(windows)) {}

  const std::vector<int>& windows() const { return windows_; }
  int groups() const { return static_cast<int>(windows_.size()); }

  /// The first sheet in which the rows from `row` on read this group's page.
  int first_needed_sheet(int group, int row) const;

  Page take();
  int in_use() const;

 private:
  std::vector<int> windows_;
  mutable std::mutex mutex_;
  std::vector<int> returned_;  ///< a heap, lowest on top
  int made_ = 0;
};

/// A sequence's first rows, as another sequence or the prefix cache holds them.
struct Prefix {
  int rows = 0;
  std::vector<Sheet> sheets;
};

}  // namespace fovea
