#include "documents/page.h"

#include "documents/markup/markup.h"

namespace fovea::documents {

bool is_running_text(const Block& block) {
  constexpr std::size_t kLongestLine = 200, kLongestPageNumber = 8;
  constexpr float kSideMargin = 0.1F;
  if (!is_furniture(block) || !block.box) return false;
  const std::size_t length = plain_text(block).size();
  // LaTeX sets a page's number far from the edge.
  const float margin = length <= kLongestPageNumber ? 0.2F : 0.15F;
  const auto [least, most] = *block.box;
  return length <= kLongestLine &&
         (std::min(most.y, 1 - least.y) <= margin || std::min(most.x, 1 - least.x) <= kSideMargin);
}

}  // namespace fovea::documents
