#include "engine/media/tile_cache.h"

#include <fmt/core.h>

#include "engine/state/cache_salt.h"

namespace fovea {
namespace {

std::size_t bytes_of(const Tensor& rows) {
  return TileCache::kBookkeepingBytes + sizeof(float) * rows.rows * rows.columns;
}

}  // namespace

std::string TileCache::key(const Tile& tile, std::string_view cache_salt) {
  return salted_hasher(cache_salt)
      .add(fmt::format("{}x{} {}x{} {};", tile.size.width, tile.size.height, tile.masked.width,
                       tile.masked.height, tile.bytes.size()))
      .add(tile.bytes.data(), tile.bytes.size())
      .add(tile.floats.data(), sizeof(float) * tile.floats.size())
      .finish();
}

TileCache::Pin::Pin(TileCache& cache, std::string key) : cache_(cache), key_(std::move(key)) {
  std::list<std::string> age{key_};
  const std::lock_guard lock(cache.mutex_);
  const auto [found, is_new] = cache.entries_.try_emplace(key_, CachedTile{.age = age.begin()});
  CachedTile& entry = found->second;
  if (entry.pins++ > 0) return;
  cache.pinned_.splice(cache.pinned_.end(), is_new ? age : cache.lru_, entry.age);
  if (!is_new) cache.bytes_ -= bytes_of(entry.rows);
}

TileCache::Pin::~Pin() {
  const std::lock_guard lock(cache_.mutex_);
  const auto found = cache_.entries_.find(key_);
  CachedTile& entry = found->second;
  if (--entry.pins > 0) return;
  if (!entry.rows) {
    cache_.pinned_.erase(entry.age);
    cache_.entries_.erase(found);
    return;
  }
  std::list<std::string>& ages = cache_.lru_;
  ages.splice(ages.begin(), cache_.pinned_, entry.age);
  for (cache_.bytes_ += bytes_of(entry.rows); cache_.bytes_ > cache_.max_bytes_; ages.pop_back()) {
    cache_.bytes_ -= bytes_of(cache_.entries_.extract(ages.back()).mapped().rows);
  }
}

Tensor TileCache::Pin::rows() const {
  const std::lock_guard lock(cache_.mutex_);
  return cache_.entries_.at(key_).rows;
}

void TileCache::Pin::fill(const Tensor& rows) {
  const std::lock_guard lock(cache_.mutex_);
  cache_.entries_.at(key_).rows = rows;
}

std::size_t TileCache::bytes() const {
  const std::lock_guard lock(mutex_);
  return bytes_;
}

}  // namespace fovea
