#pragma once

#include <span>
#include <vector>

#include "nn/mixer.h"

namespace fovea {

/// Where each decoder layer's state lives.
///
/// Layers with the same device and head shape share a KV cache, whose blocks all have one size. Within it,
/// layers with the same sliding window form groups, and each group has its own block table. A windowed group
/// can then free the blocks that have left its window, for any other group to use.
struct StateLayout {
  struct Layer {
    StateSpec state;
    Device* device = nullptr;
  };
  struct Cache {
    Device* device;
    HeadShape heads;
    int layers_per_block;
  };
  struct CacheGroup {
    int cache = 0;
    int window = 0;  ///< 0 for full attention
  };
  struct LayerSlot {
    int group = -1;  ///< -1 for a recurrent layer
    int layer = 0;   ///< within a block
  };

  StateLayout() = default;
  explicit StateLayout(std::span<const Layer> layers);

  std::vector<Cache> caches;
  std::vector<CacheGroup> groups;
  std::vector<LayerSlot> layer_slots;  ///< for each layer
  std::size_t recurrent_bytes = 0;     ///< of one sequence, in all layers
};

}  // namespace fovea
