#pragma once

#include <cstddef>
#include <list>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>

#include "device/tensor.h"

namespace fovea {

/// The encoder cache: an LRU cache of one model's tile embeddings.
class TileCache {
 public:
  static constexpr std::size_t kBookkeepingBytes = 512;  ///< for each tile

  explicit TileCache(std::size_t max_bytes) : max_bytes_(max_bytes) {}

  /// A SHA-256 of the salt and of everything that the encoder sees of a tile.
  static std::string key(const Tile& tile, std::string_view cache_salt = {});

  /// Keeps a tile's embeddings from eviction while a request needs them, whoever encodes them.
  class Pin {
   public:
    Pin(TileCache& cache, std::string key);
    ~Pin();
    Pin(const Pin&) = delete;
    Pin& operator=(const Pin&) = delete;

    /// Empty until someone has encoded the tile.
    Tensor rows() const;
    void fill(const Tensor& rows);

   private:
    TileCache& cache_;
    std::string key_;
  };

  /// Of the tiles that nobody pins.
  std::size_t bytes() const;

 private:
  struct CachedTile {
    Tensor rows;
    int pins = 0;
    std::list<std::string>::iterator age;  ///< in pinned_ or in lru_
  };

  const std::size_t max_bytes_;
  mutable std::mutex mutex_;
  std::size_t bytes_ = 0;
  std::unordered_map<std::string, CachedTile> entries_;
  std::list<std::string> pinned_;
  std::list<std::string> lru_;
};

}  // namespace fovea
