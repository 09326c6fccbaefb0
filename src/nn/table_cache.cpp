#include "nn/table_cache.h"

#include <algorithm>

namespace fovea {

TableCache::Tables TableCache::get(std::vector<int> key, std::size_t bytes,
                                   const std::function<Tables()>& make) {
  constexpr std::size_t kMostEntries = 256;  // they are searched one by one
  if (const auto known = std::ranges::find(latest_first_, key, &CachedTables::key);
      known != latest_first_.end()) {
    latest_first_.splice(latest_first_.begin(), latest_first_, known);
    return known->tables;
  }
  bytes += sizeof(int) * key.size();
  if (bytes > kMostBytes) return make();
  // Room is made first, so that the limit also holds on the way.
  for (; bytes_ + bytes > kMostBytes || latest_first_.size() == kMostEntries; latest_first_.pop_back())
    bytes_ -= latest_first_.back().bytes;
  Tables tables = make();
  latest_first_.push_front({std::move(key), bytes, tables});
  bytes_ += bytes;
  return tables;
}

}  // namespace fovea
