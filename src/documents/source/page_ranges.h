#pragma once

#include <string_view>
#include <utility>
#include <vector>

namespace fovea::documents {

/// A choice of pages, such as 1-3,7,10-
class PageRanges {
 public:
  /// Empty text is every page. Fails on bad syntax.
  explicit PageRanges(std::string_view text = {});

  /// The chosen numbers that a document of `pages` has, ascending and each once. Fails if there is none.
  std::vector<int> within(int pages) const;

 private:
  std::vector<std::pair<int, int>> ranges_;
};

}  // namespace fovea::documents
