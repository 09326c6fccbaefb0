#include "nn/state_layout.h"

#include <algorithm>
#include <climits>
#include <map>

#include "base/error.h"

namespace fovea {

StateLayout::StateLayout(std::span<const Layer> layers) : layer_slots(layers.size()) {
  // For each cache and window, the layers that write to it.
  std::map<std::pair<int, int>, int> counts;
  std::vector<std::pair<int, int>> kinds(layers.size());
  for (std::size_t i = 0; i < layers.size(); ++i) {
    const Layer& layer = layers[i];
    if (layer.state.kind != StateSpec::Kind::paged_kv) continue;
    const auto index =
        std::ranges::find_if(caches,
                             [&](const Cache& cache) {
                               return cache.device == layer.device && cache.heads == layer.state.heads;
                             }) -
        caches.begin();
    if (index == std::ssize(caches)) caches.push_back({layer.device, layer.state.heads, INT_MAX});
    kinds[i] = {static_cast<int>(index), layer.state.window};
    ++counts[kinds[i]];
  }
  for (const auto& [kind, count] : counts)
    caches[kind.first].layers_per_block = std::min(caches[kind.first].layers_per_block, count);

  std::map<std::pair<int, int>, LayerSlot> next_places;
  for (std::size_t i = 0; i < layers.size(); ++i) {
    const StateSpec& state = layers[i].state;
    if (state.kind == StateSpec::Kind::recurrent) {
      recurrent_bytes += state.recurrent_bytes;
    } else if (state.kind == StateSpec::Kind::shared_kv) {
      const auto source = static_cast<std::size_t>(state.source_layer);
      if (source >= i || layer_slots[source].group < 0 || layers[source].device != layers[i].device ||
          layers[source].state.heads != state.heads || layers[source].state.window != state.window) {
        fail("layer {} can share the KV cache only of an earlier layer with its device, heads and window", i);
      }
      layer_slots[i] = layer_slots[source];
    } else {
      LayerSlot& next = next_places[kinds[i]];
      if (next.layer == 0) {
        next.group = static_cast<int>(groups.size());
        groups.push_back({kinds[i].first, state.window});
      }
      layer_slots[i] = next;
      next.layer = (next.layer + 1) % caches[kinds[i].first].layers_per_block;
    }
  }
}

}  // namespace fovea
