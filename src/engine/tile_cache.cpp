#include "engine/tile_cache.h"

#include <fmt/core.h>

#include "base/hash.h"

namespace fovea {
namespace {

std::size_t bytes_of(const Tensor& rows) {
  return sizeof(float) * rows.rows * rows.columns;
}

}  // namespace

std::string TileCache::key(const Tile& tile) {
  return Hasher()
      .add(fmt::format("{}x{} {}x{} {};", tile.size.width, tile.size.height, tile.masked.width,
                       tile.masked.height, tile.bytes.size()))
      .add(tile.bytes.data(), tile.bytes.size())
      .add(tile.floats.data(), sizeof(float) * tile.floats.size())
      .finish();
}

Tensor TileCache::find(const std::string& key) {
  const auto found = by_key_.find(key);
  if (found == by_key_.end()) return {};
  newest_first_.splice(newest_first_.begin(), newest_first_, found->second);
  return found->second->second;
}

void TileCache::insert(const std::string& key, const Tensor& rows) {
  if (find(key)) return;
  by_key_[key] = newest_first_.emplace(newest_first_.begin(), key, rows);
  for (bytes_ += bytes_of(rows); bytes_ > max_bytes_; newest_first_.pop_back()) {
    bytes_ -= bytes_of(newest_first_.back().second);
    by_key_.erase(newest_first_.back().first);
  }
}

}  // namespace fovea
