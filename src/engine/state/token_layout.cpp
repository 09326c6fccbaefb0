#include "engine/state/token_layout.h"

#include <algorithm>

namespace fovea {

RowLayout causal_row_after(std::span<const RowLayout> earlier) {
  return {.position = {.t = earlier.empty() ? 0 : earlier.back().position.t + 1},
          .visible = {0, static_cast<int>(earlier.size())}};
}

int last_cut(std::span<const RowLayout> layout, int limit) {
  int cut = 0;
  int reach = 0;
  for (int row = 0; row < limit; ++row) {
    reach = std::max(reach, layout[row].visible.last);
    if (reach == row) cut = row + 1;
  }
  return cut;
}

int chunk_end(std::span<const RowLayout> layout, int first, int rows) {
  int cut = first;
  int reach = 0;
  for (int row = first; row < std::ssize(layout) && (cut == first || row - first < rows); ++row) {
    reach = std::max(reach, layout[row].visible.last);
    if (reach == row) cut = row + 1;
  }
  return cut;
}

}  // namespace fovea
