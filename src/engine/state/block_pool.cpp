#include "engine/state/block_pool.h"

#include <algorithm>
#include <bit>

namespace fovea {

BlockPool::BlockPool(StateLayout layout, const std::vector<std::size_t>& block_bytes,
                     std::function<void(std::size_t)> on_growth)
    : layout_(std::move(layout)), on_growth_(std::move(on_growth)) {
  for (const std::size_t bytes : block_bytes) free_lists_.push_back({bytes});
}

std::size_t BlockPool::logical_block_bytes() const {
  std::size_t bytes = 0;
  for (int group = 0; group < groups(); ++group) bytes += block_bytes(group);
  return bytes;
}

int BlockPool::first_needed_block(int group, int token) const {
  return has_window(group) ? std::max(0, token - layout_.groups[group].window + 1) / kKvBlockSize : 0;
}

KvBlock BlockPool::allocate(int group) {
  FreeList& free = free_lists_[cache_of(group)];
  auto id = std::make_unique<int>();
  {
    const std::lock_guard lock(mutex_);
    if (free.ids.empty()) {
      // Room for every id, so that freeing a block cannot throw.
      free.ids.reserve(std::bit_ceil(free.created + 1U));
      free.ids.push_back(free.created++);
      if (on_growth_) on_growth_(free.block_bytes);
    }
    std::ranges::pop_heap(free.ids, std::greater());
    *id = free.ids.back();
    free.ids.pop_back();
  }
  return {id.release(), [pool = shared_from_this(), &free](const int* released) {
            const std::unique_ptr<const int> owned(released);
            const std::lock_guard lock(pool->mutex_);
            free.ids.push_back(*owned);
            std::ranges::push_heap(free.ids, std::greater());
          }};
}

std::size_t BlockPool::bytes_in_use(int cache) const {
  const std::lock_guard lock(mutex_);
  std::size_t bytes = 0;
  for (int i = 0; i < std::ssize(free_lists_); ++i) {
    const FreeList& free = free_lists_[i];
    if (cache == kAllCaches || cache == i) bytes += free.block_bytes * (free.created - free.ids.size());
  }
  return bytes;
}

}  // namespace fovea
