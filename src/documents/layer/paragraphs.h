#pragma once

#include <vector>

#include "documents/layer/regions.h"

namespace fovea::documents::layer {

struct Paragraph {
  BlockKind kind = BlockKind::text;
  std::vector<Line> lines;
  std::vector<bool> ends_early;  ///< for each line, whether the next one's first word had room on it
  Area area;

  Words words() const;
};

/// Divides a column of text by its spacing, fonts, indents and markers. The kinds are text, list_item, code,
/// formula and caption.
std::vector<Paragraph> paragraphs_of(const Region& flow, const Sheet& sheet);

}  // namespace fovea::documents::layer
