#include "nn/state_layout.h"

#include <algorithm>
#include <map>

namespace fovea {

CacheLayout::CacheLayout(std::span<const int> layer_windows)
    : layers_per_page(static_cast<int>(layer_windows.size())) {
  for (const int window : layer_windows) {
    layers_per_page = std::min(layers_per_page, static_cast<int>(std::ranges::count(layer_windows, window)));
  }
  std::map<int, Place> next_places;
  for (const int window : layer_windows) {
    Place& next = next_places[window];
    if (next.layer == 0) {
      next.group = static_cast<int>(windows.size());
      windows.push_back(window);
    }
    places.push_back(next);
    next.layer = (next.layer + 1) % layers_per_page;
  }
}

}  // namespace fovea
