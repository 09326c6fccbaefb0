#pragma once

#include <span>
#include <vector>

namespace fovea {

/// Sorts a decoder's layers into groups that have the same window and one page table. All groups' pages are
/// of one size, so they come from one pool, and those that a window has passed can go back to it.
struct CacheLayout {
  struct Place {
    int group;
    int layer;  ///< within a page
  };

  CacheLayout() = default;
  /// `layer_windows` has, for each layer, how many rows back it sees; 0 for all.
  explicit CacheLayout(std::span<const int> layer_windows);

  int layers_per_page = 0;
  std::vector<int> windows;   ///< for each group
  std::vector<Place> places;  ///< for each layer
};

}  // namespace fovea
