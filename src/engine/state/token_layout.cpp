#include "engine/state/token_layout.h"

#include <algorithm>

namespace fovea {

RowLayout next_causal_layout(std::span<const RowLayout> earlier) {
  return {.position = {.t = earlier.empty() ? 0 : earlier.back().position.t + 1},
          .visible = {0, static_cast<int>(earlier.size())}};
}

int last_split_point(std::span<const RowLayout> layout, int limit) {
  int cut = 0;
  int reach = 0;
  for (int token = 0; token < limit; ++token) {
    reach = std::max(reach, layout[token].visible.last);
    if (reach == token) cut = token + 1;
  }
  return cut;
}

int chunk_end(std::span<const RowLayout> layout, int first, int tokens) {
  int cut = first;
  int reach = 0;
  for (int token = first; token < std::ssize(layout) && (cut == first || token - first < tokens); ++token) {
    reach = std::max(reach, layout[token].visible.last);
    if (reach == token) cut = token + 1;
  }
  return cut;
}

}  // namespace fovea
