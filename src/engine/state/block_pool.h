#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "nn/state_layout.h"

namespace fovea {

/// The id of a physical KV block, which holds kKvBlockSize tokens. It is reference-counted, and goes back to
/// its pool with the last copy.
using KvBlock = std::shared_ptr<const int>;

/// The physical blocks that hold the same tokens, one for each KV cache group. A group's is null once the
/// tokens have left its sliding window.
using LogicalBlock = std::vector<KvBlock>;

/// In place of the index of a KvCache.
constexpr int kAllCaches = -1;

/// Allocates KV blocks. The lowest free id is reused first: its memory is committed already, and a GPU reads
/// neighbouring blocks without a copy.
class BlockPool : public std::enable_shared_from_this<BlockPool> {
 public:
  /// `block_bytes` has an entry for each of the layout's caches. `on_growth` gets the size of each block that
  /// is used for the first time.
  BlockPool(StateLayout layout, const std::vector<std::size_t>& block_bytes,
            std::function<void(std::size_t)> on_growth = {});

  int groups() const { return static_cast<int>(layout_.groups.size()); }
  bool has_window(int group) const { return layout_.groups[group].window > 0; }
  bool has_windows() const {
    return std::ranges::any_of(layout_.groups, [](const auto& group) { return group.window > 0; });
  }
  std::size_t recurrent_bytes() const { return layout_.recurrent_bytes; }

  /// The index of the KvCache that holds a group's blocks.
  int cache_of(int group) const { return layout_.groups[group].cache; }
  /// What one of the group's blocks takes of `cache`.
  std::size_t block_bytes(int group, int cache = kAllCaches) const {
    return cache == kAllCaches || cache == cache_of(group) ? free_lists_[cache_of(group)].block_bytes : 0;
  }
  /// Of a block in every group.
  std::size_t logical_block_bytes() const;

  /// The first logical block that a group reads for the tokens from `token` on.
  int first_needed_block(int group, int token) const;

  KvBlock allocate(int group);
  std::size_t bytes_in_use(int cache = kAllCaches) const;

 private:
  struct FreeList {
    std::size_t block_bytes = 0;
    std::vector<int> ids;  ///< a min-heap
    int created = 0;
  };

  StateLayout layout_;
  std::function<void(std::size_t)> on_growth_;
  mutable std::mutex mutex_;
  std::vector<FreeList> free_lists_;
};

}  // namespace fovea
