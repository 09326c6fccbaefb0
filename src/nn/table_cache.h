#pragma once

#include <cstddef>
#include <functional>
#include <list>
#include <vector>

#include "device/ops.h"

namespace fovea {

/// An LRU cache of the tables that a tower makes for a grid of patches. They stay on its device, whose lock
/// guards them.
class TableCache {
 public:
  /// Two photos of 1600 x 1200 pixels in a tower of 1,024 channels.
  static constexpr std::size_t kMostBytes = std::size_t{64} << 20;

  struct Tables {
    Tensor positions;
    RopeTables rope;
  };

  /// What `make` gives, or gave before for this key. Tables of over kMostBytes are made each time. It should
  /// materialise them, since a CPU's activation may hold a buffer of over twice its size.
  Tables get(std::vector<int> key, std::size_t bytes, const std::function<Tables()>& make);

 private:
  struct CachedTables {
    std::vector<int> key;
    std::size_t bytes;
    Tables tables;
  };

  std::list<CachedTables> latest_first_;
  std::size_t bytes_ = 0;
};

}  // namespace fovea
