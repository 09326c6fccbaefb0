#pragma once

#include <cstddef>
#include <list>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>

#include "device/tensor.h"

namespace fovea {

/// One model's encoded tiles. When they outgrow the limit, those unused for longest leave.
class TileCache {
 public:
  explicit TileCache(std::size_t max_bytes) : max_bytes_(max_bytes) {}

  /// A SHA-256 of the salt and of everything that the encoder sees of a tile.
  static std::string key(const Tile& tile, std::string_view cache_salt = {});

  /// A request's interest in a tile. While it lasts, the tile's rows stay, whoever encodes them and whatever
  /// the limit.
  class Claim {
   public:
    Claim(TileCache& cache, std::string key);
    ~Claim();
    Claim(const Claim&) = delete;
    Claim& operator=(const Claim&) = delete;

    /// Empty until someone has encoded the tile.
    Tensor rows() const;
    void fill(const Tensor& rows);

   private:
    TileCache& cache_;
    std::string key_;
  };

  /// Of the tiles that nobody claims.
  std::size_t bytes() const;

 private:
  struct Entry {
    Tensor rows;
    int claims = 0;
    std::list<std::string>::iterator age;  ///< in claimed_ or in newest_first_
  };

  const std::size_t max_bytes_;
  mutable std::mutex mutex_;
  std::size_t bytes_ = 0;
  std::unordered_map<std::string, Entry> entries_;
  std::list<std::string> claimed_;
  std::list<std::string> newest_first_;
};

}  // namespace fovea
