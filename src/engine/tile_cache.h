#pragma once

#include <cstddef>
#include <list>
#include <string>
#include <unordered_map>

#include "device/tensor.h"

namespace fovea {

/// One model's encoded tiles. When they outgrow the limit, those unused for longest leave.
class TileCache {
 public:
  explicit TileCache(std::size_t max_bytes) : max_bytes_(max_bytes) {}

  /// A SHA-256 of everything that the encoder sees of a tile.
  static std::string key(const Tile& tile);

  /// Empty if it is not there.
  Tensor find(const std::string& key);
  void insert(const std::string& key, const Tensor& rows);

 private:
  using Entries = std::list<std::pair<std::string, Tensor>>;

  std::size_t max_bytes_;
  std::size_t bytes_ = 0;
  Entries newest_first_;
  std::unordered_map<std::string, Entries::iterator> by_key_;
};

}  // namespace fovea
